"""Question analysis: which words of a query carry meaning, as search terms."""

import re
from dataclasses import dataclass

from keyclips.store.terms import TOKEN, folded, is_code, joined, pairs, split_code

_HIRAGANA = re.compile("[\u3041-\u309f]")

# Words that ask, or that speak of the video and not of what is in it.
_EMPTY = frozenset(
    """a about after all also am an and any anything are as at be been before being but by can
    could did do does during each for from get give had has have he her here him his how i if in
    into is it its just let many me much my no not of on or our please s she should so some
    something than that the their them then there these they this those to us was we were what
    when where which while who whom whose why will with would you your
    according appear appears beginning briefly clip content describe description discuss discussed
    dr end event events explain explained find footage going happen happened happening happens doing
    main mention mentioned mentions moment often order overall overview part point points recording
    said say says scene scenes see seen show showing shown shows someone summarise
    summarize summary talk talked talks tell time times tl tldr topic topics video""".split()  # noqa: SIM905
)
# Words that usually frame a question, but can be what it is about.
_VAGUE = frozenset(
    "called code displayed given key kind lecture lecturer long name narrator number person "  # noqa: SIM905
    "presenter printed screen slide speaker text type used word written".split()
)
# Kinds of thing so broad that no score can show that a video lacks them.
_BROAD = _VAGUE | frozenset(
    "action activity animal animals appearance background building character child clothes color "  # noqa: SIM905
    "colors colour colours creature day first food frame holding image indoors item last location "
    "look looks man men mood next object objects outdoors people photo picture place setting shape "
    "speaking sport talking thing things vehicle visible wear wearing weather woman women".split()
)
_EMPTY_UNSPACED = re.compile(
    "什么|什麼|哪里|哪裡|哪个|多少|为什么|怎么|时候|这个|视频|提到|总结|[的了吗呢是]|"
    "ですか|ますか|でしたか|について|動画|要約"
)


@dataclass(frozen=True)
class Term:
    """An FTS5 expression, and how much of a word it is."""

    expression: str
    weight: float = 1.0
    is_word: bool = True  # False for a pair of characters, which may straddle two words


def is_broad(question: str) -> bool:
    """Whether it asks about something without naming it, as "What animal is this?" does."""
    tokens = TOKEN.findall(folded(question).replace("'s", ""))
    return all(word in _BROAD or word in _EMPTY for _, word in tokens)


def query_terms(text: str) -> list[Term]:
    """The distinct terms that carry meaning. Each is quoted, so no text is read as syntax."""
    terms = []
    for run, word in TOKEN.findall(folded(text)):
        for piece in filter(None, _EMPTY_UNSPACED.split(run)):
            for pair in pairs(piece) or [piece]:
                grammar = len(_HIRAGANA.findall(pair))
                terms.append(Term(f'"{pair}"', 0.4**grammar, is_word=len(piece) <= 2))
        word = re.sub(r"'(s|t|re|ve|ll|d|m)$", "", word)
        if is_code(word):
            terms.append(Term(f'("{joined(word)}" OR "{split_code(word)}")', 1.5))
        elif word and word not in _EMPTY:
            terms.append(Term(f'("{word}" OR "{joined(word)}")', 0.25 if word in _VAGUE else 1))
    return list(dict.fromkeys(terms))
