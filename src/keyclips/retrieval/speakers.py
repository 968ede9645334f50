"""Which of a transcript's speakers a query names."""

from collections.abc import Callable, Collection, Iterable
from functools import lru_cache

import regex

from keyclips.text import tokens

_ROLE = regex.compile(r"\(.*?\)")  # as in "Ana Ruiz (Finance)"


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    return tuple(map(tokens.folded, tokens.plain_words(text)))


def without(query: str, names: Collection[str]) -> str:
    """`names` are folded words."""
    return " ".join(w for w in query.split() if not (_words(w) and set(_words(w)).issubset(names)))


def named(
    query: str, speakers: Iterable[str], is_said: Callable[[str], bool]
) -> tuple[set[str], list[str]]:
    """The speakers, and the folded words of the query that name them.

    A part of a name is enough if it has a capital or is never said: "Priya" names Priya Shah,
    but "the project" does not name the Project Manager.
    """
    asked = f" {' '.join(_words(query))} "
    names = {speaker: _words(_ROLE.sub("", speaker)) for speaker in speakers}
    whole = {who for who, name in names.items() if name and f" {' '.join(name)} " in asked}
    used = {word for who in whole for word in names[who]}
    known = {word for name in names.values() for word in name} - used - tokens.FUNCTION_WORDS
    parts = {
        folded
        for word in tokens.plain_words(query)
        if len(word) > 2 and (folded := tokens.folded(word)) in known
        if word[0].isupper() or not is_said(word)
    }
    best = max((len(parts.intersection(name)) for name in names.values()), default=0)
    partly = {who for who, name in names.items() if 0 < len(parts.intersection(name)) == best}
    return whole | partly, [word for word in asked.split() if word in used | parts]
