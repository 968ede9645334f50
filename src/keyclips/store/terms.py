"""How text is indexed: without case or accents, with codes and unspaced scripts."""

import re
import unicodedata

_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})  # noqa: RUF001
# Thai, Lao, kana, Han and Hangul, where words are not (or not always) set apart by spaces.
_UNSPACED = "\u0e00-\u0eff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = rf"(?:(?![{_UNSPACED}])[^\W_]|[\u0900-\u0963\u0966-\u0dff])+"
TOKEN = re.compile(rf"([{_UNSPACED}]+)|({_WORD}(?:[-_./:']{_WORD})*)")


def folded(text: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare).casefold().translate(_STROKES)


def pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def joined(word: str) -> str:
    return re.sub(r"[\W_]", "", word)


def is_code(word: str) -> bool:
    return any(character.isdigit() for character in word) or "_" in word


def indexed_form(text: str) -> str:
    words, extras = [], []
    for run, word in TOKEN.findall(folded(text)):
        if run:
            extras += [*run, *pairs(run)]
            continue
        words.append(word)
        if is_code(word):  # XK-4471, XK4471 and XK 4471 find each other
            extras += [form for form in (joined(word), split_code(word)) if form != word]
    return " ".join(words + extras)


def split_code(word: str) -> str:
    return " ".join(re.findall(r"\d+|[^\W\d_]+", word))
