# ruff: noqa: RUF001
"""The phrases that tell what a question asks, in the most widely written languages.

Each pattern matches only the question's frame. What is left of it names the thing to look for.
"""

import regex


def _any(spaced: str, unspaced: str = "") -> regex.Pattern[str]:
    """Alternatives, separated by semicolons. The `spaced` ones must be whole words."""

    def either(text: str) -> str:
        return str(regex.sub(r";\s*|\|\n\s*", "|", text))

    pattern = rf"(?<!\w)(?:{either(spaced)})(?!\w)"
    return regex.compile(f"{pattern}|{either(unspaced)}" if unspaced else pattern, regex.I)


_VIDEO = "(?:video|clip|footage|recording|film|talk|lecture|meeting|tutorial|episode|scene)"
_ANYONE = "(?:any|some)(?:one|body|thing)"
_ODD = "(?:suspicious|unusual|strange|odd|interesting|notable|important|out of the ordinary)"
_MOVES = (
    "(?:come|comes|came|go|goes|went|walk|walks|walked|pass|passes|passed|move|moves|moved|moving|"
    "enter|enters|entered|leave|leaves|left|arrive|arrives|arrived|approach|approaches|visit|"
    "appear|appears|show up|shows up|turn up)"
)

WHEN = _any(
    r"""^(?:and |so )?when(?! (?:the|an?|he|she|they|it|we|someone|his|her) );
    (?:at|around) (?:what|which) (?:time|point|moment|minute|second)s?;
    ^what time(?! is (?:it|shown|on)| does the \w+ (?:show|say|read));
    ^what(?:'s| is) the timestamp (?:of|for|when|where);
    (?:find|show me|locate) (?:the |a )?(?:moment|time|part|point|scene)s? (?:when|where|with|of);
    ^where in the \w+; ^where(?= (?:does|do|did) \w+ (?:explain|mention|discuss|talk|show));
    ^how long (?:is|are|was|does|did)(?= .*(?:visible|shown|stay|in view|on screen));
    ^(?:ab |um )?wann; um wie ?viel uhr; cuándo; ^cuando(?!.*,);
    (?:en|a) qué (?:momento|minuto|hora);
    ^quand(?!.*,); à quel(?:le)? (?:moment|heure);
    ^quando(?!.*,); (?:in che|in quale|a che|em que) (?:momento|punto|ora|minuto); ^wanneer; ^kiedy;
    ^когда(?!.*,); в какой момент;
    ^коли; ne zaman; ^kapan; khi nào; lúc nào; ^när; ^hvornår; متى; कब; 언제""",
    "什么时候;什麼時候;何时;何時;几点;第几[分秒]钟?;いつ;เมื่อไห?ร่?",
)
HOW_OFTEN = _any(
    """how (?:many (?:separate |different )?times|often|frequently); (?:count )?the number of times;
    wie (?:oft|viele male?); cu[aá]ntas veces; con qué frecuencia; combien de fois; quante volte;
    quantas vezes; hoe (?:vaak|veel keer); ile razy; сколько раз; скільки разів;
    kaç (?:kez|kere|defa);
    berapa kali; (?:bao nhiêu|mấy) lần; hur många gånger; كم مرة; कितनी बार; 몇 번""",
    "多少次;几次;幾次;何回;何度;กี่ครั้ง",
)
HOW_MANY = _any(
    """how many; ^count; wie viele; cu[aá]nt[oa]s; combien d['’e]; quant[ie]; quant[oa]s; hoeveel;
    ^ile; сколько; скільки; kaç; कितने; 몇""",
    "多少[个人]?;几个;幾個;何人;いくつ",
)
# How many there are at one time, which one frame shows.
AT_ONCE = _any(
    r"""(?:are|is) (?:there|in|on|at|visible|shown|standing|sitting|parked);
    can (?:you|we|be) seen?;
    (?:does|do) .* have"""
)
FIRST = _any(
    """(?:for )?(?:the )?first time; the first (?:one )?to; first; earlier; zuerst; als erstes;
    primero; en premier;
    d'abord;
    per primo; primeiro; eerst; najpierw; сначала; раньше; первым; önce; 먼저""",
    "最先;首先;先に?;最初に?",
)
LAST = _any(
    "(?:for )?(?:the )?last time; last; later; zuletzt; por último; en dernier; последним; 마지막",
    "最后;最後に?",
)
WHICH = _any(
    """(?:which|what|who)(?: one| of \\w+)?; was; wer; welche[rs]?; qué; quién; cuál; qu'est-ce qui;
    qui; lequel; cosa; chi; o que; quem; wat; wie; co; что; кто""",
    "哪个;哪個;どちらが",
)
BEFORE_OR_AFTER = _any(
    """before or after; after or before; vor oder nach; antes o después del?; avant ou après;
    prima o dopo; antes ou depois d[eoa]; voor of na; przed czy po; до или после"""
)
BEFORE = _any("before; bevor; antes del?; avant; prima d(?:i|el|ella); voordat; перед")
AFTER = _any("after; nachdem; después del?; après; dopo; depois d[eoa]; nadat; после")
OR = _any("or; oder; o; ou; czy; или; або; yoksa; atau; 아니면", "还是;還是;それとも")
AND = _any("and; und; y; et; и", "、")
IN_WHAT_ORDER = _any(
    """in (?:what|which) order; what is the order of; in welcher reihenfolge; en qué orden;
    dans quel ordre; in che ordine; em que ordem; в каком порядке"""
)
WHAT_HAPPENS = _any(
    r"""^what (?:happens|happened|appears|
    appeared|comes|came|can be seen|is shown|is said|do we see|(?:does|did) \w+(?: \w+)? (?:do|
    say))(?: right| just| next)?(?= after| before);
    ^was passiert,?(?= nachdem| bevor); ^qué pasa(?= después| antes);
    ^que se passe-t-il(?= après| avant)"""
)

SUMMARY = _any(
    rf"""summar(?:y|i[sz]e); sum (?:\w+ )?up; recap; overview; gist; tl\W?dr;
    (?:main|key) (?:points?|topics?|ideas?|takeaways?);
    what(?:'s| is| was) (?:this|the|it)(?: {_VIDEO})? (?:all )?about;
    ^describe (?:this|the)(?: whole)? {_VIDEO};
    ^(?:describe |tell me )?what(?:'s| is)? (?:happens|happened|happening|going on)(?: here|
    [ ]in (?:this|the) {_VIDEO})?$;
    zusammenfass\w*; fasse; worum geht es; resum(?:e|en|o|a|ir); de qué (?:se )?trata; résum\w+;
    de quoi (?:parle|s'agit);
    riassum\w+; riassunto; di cosa parla; samenvat\w*; podsumuj; перескажи\w*; кратко\w*;
    о ч[её]м (?:это )?видео; özetle\w*; 요약\w*""",
    "总结;總結;概括;讲了什么;要約;まとめて",
)
ACTIVITY = _any(
    rf"""(?:anything|something)(?: {_ODD})? (?:happen\w*|going on|occur\w*);
    (?:anything|something) {_ODD};
    (?:any|is there|was there)(?: {_ODD})? (?:activity|movement|motion|incidents?|intruders?|
    visitors?);
    (?:{_ANYONE}|people|persons|visitors) (?:ever )?{_MOVES}(?: (?:in|out|by|past|through|here|
    around))?(?: (?:to|at|into|through|up to)? ?(?:the|this|my|our) \w+)?(?: in total)?$;
    (?:was|is) {_ANYONE} (?:there|here|around)$;
    (?:irgend)?(?:et)?was(?: \w+es)? (?:passiert|geschehen)(?<!^was passiert);
    (?:pasó|ocurrió|ha pasado|pasa|ocurre) algo; passé quelque chose;
    successo qualcosa; aconteceu (?:algo|alguma coisa); iets gebeurd;
    что-(?:нибудь|то) (?:\w+ )?(?:произошло|случилось);
    (?:произошло|случилось) (?:ли )?что-(?:нибудь|то)""",
    "有没有.{0,4}(?:发生|异常|可疑);有.{0,2}(?:异常|可疑);何か.{0,6}(?:起き|起こ|ありました)",
)
IS_THERE = _any(
    r"""^(?:is|are|was|were) there(?: ever)?; ^(?:can|do|did) (?:you|we|i)(?: ever)? see;
    ^(?:does|did) (?:the|this|it)(?: \w+)? (?:show|contain);
    ^(?:is|was|does|did)(?= any(?:one|body)| some(?:one|body));
    ^(?:is|are|does|do)(?= .* (?:appear|visible|shown|seen)(?: |$));
    ^gibt es; ^sieht man; ^hay; ^se ve; ^aparece; ^y a-t-il; ^voit-on; ^c'è; ^há; ^is er;
    ^czy jest; есть ли; var mı""",
    "有没有;有沒有;是否有;(?:はあり|はい|が映ってい)ますか",
)
DOES = _any("^(?:does|do|did|has|have)")
SAYS = _any(
    r"""(?:say|says|said|saying|talks?|talked|talking|speaks?|spoke)(?: about| of)?;
    mention(?:s|ed)?; explain(?:s|ed)?;
    discuss(?:es|ed)?; recommend(?:s|ed)?; according to(?: the)? \w+; the (?:word|phrase|term);
    sagt; gesagt; erwähnt; erklärt; dicen?; mencionan?; explica; dit(?:-il|-elle|-on)?;
    mentionn\w+; parle; explique; parla; diz;
    fala; zegt; mówi; говор\w+; сказ\w+; упомина\w+; 말\w+""",
    "提到;说了?;說了?;言って;言い;話して",
)
WRITTEN = _any(
    r"""(?:is )?(?:written|printed)(?: on| in)?;
    (?:does|do)(?= (?:the|this|that) (?:\w+ )?(?:sign|slide|banner|label|screen|text|caption|board|
    title|poster)s? (?:say|read));
    ^what(?:'s| is) on(?= the (?:\w+ )?(?:slide|sign|whiteboard|board));
    (?:text|words) (?:is |are )?on; steht auf; escrito en; écrit sur; scritto su\w*; написано на""",
    "写着;写了;書いて",
)
LOOKS = _any(
    r"""(?:what|which) colou?rs?(?: (?:is|are|was|were))?; (?:what (?:is|are) )?the colou?rs? of;
    looks? like; ^describe;
    wear(?:s|ing)?; dressed; holding; carrying; made of; what shape; weather; doing;
    ^what(?:'s| is| are) (?:on|behind|under|beside|next to|in front of)(?= the| his| her);
    welche farbe(?: hat| haben)?; de qué color(?: es| son)?; de quelle couleur(?: est| sont)?;
    di che colore(?: è)?;
    de que cor(?: é)?; какого цвета""",
    "什么颜色;什麼顏色;何色",
)
# Reasons, names and blame are never in the pictures alone.
WHY = _any(
    """^why; ^who(?:m|se)?; ^which (?:player|team|person|man|woman); ^how (?:much|old|come);
    name of; (?:his|her|their|\\w+'s) name; ^warum; ^wer; ^por qué; ^quién; ^pourquoi; ^qui;
    ^perché; ^chi;
    ^quem; ^waarom; ^почему; ^кто""",
    "为什么;為什麼;谁;誰;なぜ",
)
OPENING = _any(rf"(?:at|in) the (?:very )?(?:beginning|start)(?: of (?:the|this) {_VIDEO})?$")
CLOSING = _any(rf"(?:at|in) the (?:very )?end(?: of (?:the|this) {_VIDEO})?$")

# Words around a thing that say nothing about it.
LEADING = _any(
    r"""^(?:what|which|where|how|is|are|was|were|does|do|did|has|have|can|will|there|it|that|
    comes?|happens?|appears?|
    pass(?:es)?|go (?:past|through)|reach(?:es)?|we|you|i|he|she|they|see|seen|get|gets|about|of|
    the (?:speaker|narrator|reader|presenter)|
    aparecen?|se ve|sale|apparaît|voit-on|est-ce qu['e]|sieht man|erscheint|ist|appare|появляется|
    видно|sobre|über)"""
)
TRAILING = _any(
    rf"""(?:appears?|shows? up|visible|shown|seen|happens?|occurs?|comes?|there|is|are|was|were|
    get|gets|ever|like|doing|means?|
    (?:go|goes|ride|rides|drive|drives|walk|walks|come|comes|pass|passes) (?:by|past|in|on)|
    gets? on|pass(?:es)?|arrives?|enters?|using|
    in total|at (?:all|any point)|in view|on (?:the )?screen|(?:in|of|during) (?:the|
    this) {_VIDEO}|zu sehen|im video)$""",
    "(?:出现|出現)[了的]?$;[がはを]?(?:出てき|現れ|映り)?ま(?:す|した)か$;ですか$;[吗嗎呢]$",
)
