"""Which words of the matching sentences the page marks."""

from collections.abc import Iterable

from keyclips.retrieval.terms import query_terms
from keyclips.text import tokens


def matched_words(query: str, sentences: Iterable[str]) -> list[str]:
    """As the sentences spell them: a search for "hiring 12" marks "hired" and "twelve"."""
    text = "\n".join(sentences)
    languages = tokens.guess_languages(text) if text else ("en",)
    terms = query_terms(query, languages)
    forms = {form for term in terms for part in (*term.parts, term.joined) for form in part}
    found: set[str] = set()
    for written in set(tokens.plain_words(text)):
        for word in tokens.words(written, languages):
            if word.is_unspaced:  # such terms are pairs of characters
                spelled = ("".join(min(part) for part in term.parts) for term in terms)
                found.update(pair for pair in spelled if pair in word.text)
            elif any(forms & part for part in (*word.parts, word.joined)):
                found.add(written)
    return sorted(found)
