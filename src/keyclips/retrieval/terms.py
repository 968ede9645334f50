"""The terms of a query: which of its words to look for, and how much each one counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import regex

from keyclips.text import tokens
from keyclips.text.tokens import FUNCTION_WORDS, Forms, Languages, Word

_QUOTED = regex.compile(r'["“„«「]([^"“”„«»「」]+)["”“»」]')
# "Where does he explain" asks for something spoken, and says nothing of what. A sign that "says"
# something is seen, so the subject must be a person.
_PERSON = (
    r"(?:s?he|they|we|you|(?:some|any)(?:one|body)|(?-i:\p{Lu}\w*(?: \p{Lu}\w*)?)|the "
    r"(?:speaker|presenter|narrator|lecturer|teacher|instructor|host|man|woman|group|team))"
)
_ASKS_FOR_SPEECH = regex.compile(
    r"(?i)^(?:(?:where|when|what|at what \w+|how|how often|how many times) )?(?:does|do|did) "
    rf"{_PERSON} (?:explain|mention|discuss|describe|(?:say|talk|speak) about|say) (?=\S)"
    r"|^(?:where|when) (?:is|are|was|were) (?=.* (?:explained|mentioned|discussed)\??$)"
)
_HIRAGANA = regex.compile("[\u3041-\u309f]")
# Words that ask, or that speak of the video and not of what is in it.
_EMPTY = FUNCTION_WORDS | frozenset(
    """according appear appears beginning briefly clip content describe description discuss
    discussed discusses discussing discussion dr end event events explain explained explains find
    footage going happen happened happening happens doing main mention mentioned mentions moment
    often order overall overview part point points recording said say saying says scene scenes see
    seen show showing shown shows someone summarise summarize summary talk talked talking talks
    tell time times tl tldr topic topics video""".split()  # noqa: SIM905
)
# Words that usually frame a question, but can be what it is about.
_VAGUE = frozenset(
    """called code conclusion decide displayed given group key kind lecture lecturer long meeting
    name narrator number opinion person presenter printed screen slide speaker team text think type
    used word written""".split()  # noqa: SIM905
)
# Kinds of thing so broad that no score can show that a video lacks them.
_BROAD = _VAGUE | frozenset(
    """action activity animal animals appearance background brief building character child clothes
    color colors colour colours creature day entire everything first food frame gist highlights
    holding ideas image indoors item last location look looks man men mood next object objects
    outdoors people photo picture place recap setting shape short speaking sport takeaways thing
    things vehicle visible wear wearing weather whole woman women""".split()  # noqa: SIM905
)
_EMPTY_UNSPACED = regex.compile(
    "什么|什麼|哪里|哪裡|哪个|多少|为什么|怎么|时候|这个|视频|提到|总结|[的了吗呢是]|"
    "ですか|ますか|でしたか|について|動画|要約"
)
_MINOR = 0.25  # the weight of a word that probably only frames the question
_EXACT, _PHRASE = 1.5, 3
_MOST_TERMS = 48


class Form(Enum):
    """What the wording of a query says about where its answer lies."""

    ABOUT_SPEECH = auto()  # Where does he explain hot reload?
    HOW_OR_WHY = auto()
    QUESTION = auto()
    CAPTION = auto()  # a code editor
    OTHER = auto()


@dataclass(frozen=True)
class Term:
    """Something to look for: its parts one after another, or all of them written as one word."""

    parts: tuple[Forms, ...]
    joined: Forms = frozenset()
    weight: float = 1.0
    exact: bool = False  # a value, a code or a quoted phrase, for which nothing similar will do
    is_word: bool = True  # False for a pair of characters, which may straddle two words


def is_broad(question: str) -> bool:
    """Whether it asks about something without naming it, as "What animal is this?" does."""
    return {word.lower() for word in tokens.plain_words(question)} <= _BROAD | _EMPTY


def names_a_topic(query: str, *, is_found: bool) -> bool:
    """Unlike "summarise the meeting". In other languages than English, only finding its very words
    shows that."""
    return not is_broad(query) and (is_found or "en" in tokens.guess_languages(query))


def form_of(query: str) -> Form:
    if _ASKS_FOR_SPEECH.match(query):
        return Form.ABOUT_SPEECH
    if regex.match(r"(?i)(?:why|how (?!many|much))", query):
        return Form.HOW_OR_WHY
    if query.rstrip().endswith(("?", "\uff1f")):
        return Form.QUESTION
    return Form.CAPTION if regex.match(r"(?i)(?:an?|some\w*) ", query) else Form.OTHER


def names_a_value(query: str) -> bool:
    """A code, a number of several digits or a quotation, which only words can confirm."""
    is_value = regex.search(r"\d\d|\d[.,:]\d|\p{L}-?\d|\p{L}[+#]", query)
    return bool(is_value or _QUOTED.search(query))


def is_quotation(query: str) -> bool:
    return bool(_QUOTED.fullmatch(query.strip()))


def topic_of(query: str) -> str:
    return str(_ASKS_FOR_SPEECH.sub("", query))


def phrase(text: str, languages: Languages) -> list[Term]:
    parts = tuple(tokens.tokens(text, languages))
    return [Term(parts, weight=_PHRASE, exact=True)] if parts else []


def _pairs(run: str) -> Iterator[Term]:
    for piece in filter(None, _EMPTY_UNSPACED.split(run)):
        for at in range(max(len(piece) - 1, 1)):
            pair = piece[at : at + 2]
            grammar = len(_HIRAGANA.findall(pair))
            yield Term(tuple(map(frozenset, pair)), weight=0.4**grammar, is_word=len(piece) <= 2)


def _term(word: Word, query: str, languages: Languages) -> Term:
    # Spelled out, "one", "first" and "second" are seldom meant as values.
    spelled = word.text in ("1", "1st", "2nd") and word.text not in tokens.plain_words(query)
    common = len(languages) < 3 and any(word.text in tokens.stop_words_of(x) for x in languages)
    if spelled or common or word.text in _VAGUE:
        return Term(word.parts, word.joined, _MINOR)
    exact = bool(regex.search(r"[\d_+#]", word.text))
    return Term(word.parts, word.joined, _EXACT if exact else 1, exact)


def query_terms(query: str, languages: Languages = ("en",)) -> list[Term]:
    """The distinct terms that carry meaning, for searching words in these languages."""
    terms = [term for quoted in _QUOTED.findall(query) for term in phrase(quoted, languages)]
    for word in tokens.words(query, languages):
        if word.is_unspaced:
            terms += _pairs(word.text)
        elif word.text not in _EMPTY:
            terms.append(_term(word, query, languages))
    return list(dict.fromkeys(terms))[:_MOST_TERMS]
