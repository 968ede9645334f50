"""How text becomes tokens: stems in its language, with values and codes kept whole."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache

import regex
import Stemmer
import stop_words
from text_to_num import alpha2digit

Languages = tuple[str, ...]  # ISO 639-1 codes
Forms = frozenset[str]  # two words are the same if they share a form

_ACCENTS = regex.compile(
    "[\u0300-\u036f\u0591-\u05bd\u064b-\u0652]"
)  # also Hebrew and Arabic vowels
_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})  # noqa: RUF001
_SIGNS = str.maketrans(
    {"’": "'", "−": "-", "♯": "#", "%": " percent ", "$": " dollar ", "€": " euro ", "£": " pound "}  # noqa: RUF001
)
# Thai, Lao, kana, Han and Hangul, where words are not (or not always) set apart by spaces.
_UNSPACED = "\u0e00-\u0eff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]"
_NUMBER = r"\d+(?:[.,:/]\d+)*"
_PIECE = rf"(?:{_LETTER}+|{_NUMBER})"
_WORD = regex.compile(
    rf"(?V1)(?P<run>[{_UNSPACED}]+)"
    rf"|(?:(?<![^\s(])-(?=\d))?{_PIECE}(?:[-_./:']?{_PIECE})*+(?:(?<=\b\p{{L}})(?:\+\+?|#)(?!\w))?"
)
# The parts of a word such as XK-4471, setState or 3.5mg. A number and C++ are one part each.
_PART = regex.compile(rf"(?V1)(?:^-)?{_NUMBER}|(?:\p{{Lu}}*[{_LETTER}--\p{{Lu}}]+|\p{{Lu}}+)[+#]*")
_CLITIC = regex.compile(r"(?i)'(?:s|t|re|ve|ll|d|m)$|^(?:[cdjlmnst]|qu)'")
_SPACED_THOUSANDS = regex.compile(r"(?<![\d.,:])\d{1,3}(?: 000|[\u00a0\u202f]\d{3})+\b")
_COMMA_GROUPS = regex.compile(r"-?[1-9]\d{0,2}(,\d\d)*(,\d{3})+(\.\d+)?")
_POINT_GROUPS = regex.compile(r"-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
_BARE_DECIMAL = regex.compile(r"(?<![^\s(])\.(?=\d)")
_MULTIPLIED = regex.compile(r"\b(\d{1,3}(?:[.,]\d{1,2})?) (1(?:000)+)\b")
_SPELLED_NUMBERS = frozenset({"da", "de", "en", "es", "fr", "it", "nl", "pt"})  # as text2num reads
_DECIMAL_POINT = frozenset(
    {"en", "he", "hi", "ja", "ko", "th", "zh"}
)  # others write 1.500 for 1500

FUNCTION_WORDS = frozenset(
    """a about after all also am an and any anything are as at be been before being but by can
    could did do does during each for from get give had has have he her here him his how i if in
    into is it its just let many me much my no not of on or our please s she should so some
    something than that the their them then there these they this those to us was we were what
    when where which while who whom whose why will with would you your""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Word:
    text: str  # in lower case, without 's and the like
    parts: tuple[Forms, ...]
    joined: Forms = frozenset()  # of all its parts as one, so that e-mail is email
    is_unspaced: bool = False  # a run of characters, each of which is a part


def folded(text: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_STROKES)


@cache
def stop_words_of(language: str) -> frozenset[str]:
    if language == "en":  # the library's English list holds hundreds of words worth finding
        return FUNCTION_WORDS
    return frozenset(stop_words.safe_get_stop_words(language))


def guess_languages(text: str) -> Languages:
    """The language whose commonest words the text uses most. A few words may fit several."""
    words = Counter(regex.findall(r"[\p{L}\p{M}]{2,}", text[:20_000].lower()))
    counts = {
        language: sum(words[word] for word in stop_words_of(language) & words.keys())
        for language in stop_words.LANGUAGE_MAPPING
    }
    return tuple(language for language, count in counts.items() if count == max(counts.values()))


def _stem(word: str, language: str) -> str:
    with suppress(KeyError):  # Snowball has no stemmer for it
        return str(Stemmer.Stemmer("no" if language == "nb" else language, 0).stemWord(word))
    return word


def _value(number: str, languages: Languages) -> str:
    """One spelling for 25,000 and 25000, and for 3,5 and 3.5. Version 3.10 is not 3.1."""
    number = "".join(str(unicodedata.decimal(character, character)) for character in number)
    if _COMMA_GROUPS.fullmatch(number):
        number = number.replace(",", "")
    elif _POINT_GROUPS.fullmatch(number) and _DECIMAL_POINT.isdisjoint(languages):
        number = number.replace(".", "")
    return str(regex.sub(r"^(-?\d+)[.:]00$", r"\1", number.replace(",", ".")))


@lru_cache(maxsize=50_000)
def _forms(part: str, languages: Languages) -> Forms:
    """The English stem is always among them, since English words turn up in every language."""
    if part[-1].isdecimal():
        return frozenset({_value(part, languages)})
    stems = (folded(_stem(part.lower(), language)) for language in languages)
    return frozenset({_stem(folded(part), "en"), *stems})


def _normalized(text: str, languages: Languages) -> str:
    """With numbers in digits, and signs as words."""
    text = _SPACED_THOUSANDS.sub(lambda match: "".join(match[0].split()), text)
    text = _BARE_DECIMAL.sub("0.", unicodedata.normalize("NFKC", text)).translate(_SIGNS)
    # English last, and alone where the language is in doubt: "once" is 11 only in Spanish.
    for language in dict.fromkeys([*(languages if len(languages) < 3 else ()), "en"]):
        if language in _SPELLED_NUMBERS:
            text = alpha2digit(text, language, 0)
    return str(_MULTIPLIED.sub(lambda m: f"{float(m[1].replace(',', '.')) * int(m[2]):.0f}", text))


@lru_cache(maxsize=50_000)
def _word(written: str, languages: Languages) -> Word:
    written = _CLITIC.sub("", written) or written
    parts = _PART.findall(written) or [written]
    joins = len(parts) > 1 and not any(part[-1].isdecimal() for part in parts)
    joined = _forms("".join(parts), languages) if joins else frozenset()
    return Word(written.lower(), tuple(_forms(part, languages) for part in parts), joined)


def words(text: str, languages: Languages) -> Iterator[Word]:
    for match in _WORD.finditer(_normalized(text, languages)):
        if run := match["run"]:
            yield Word(run, tuple(map(frozenset, run)), is_unspaced=True)
        else:
            yield _word(match[0], languages)


def tokens(text: str, languages: Languages) -> Iterator[Forms]:
    """A text as it is indexed: the forms of each part of each word, in order."""
    for word in words(text, languages):
        yield word.parts[0] | word.joined
        yield from word.parts[1:]


def plain_words(text: str) -> list[str]:
    """As they are written, with no stemming and no reading of numbers."""
    return [_CLITIC.sub("", match[0]) for match in _WORD.finditer(text.translate(_SIGNS))]
