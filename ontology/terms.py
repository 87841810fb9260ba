"""The ontology's terms with their meanings, for people who write queries."""

from difflib import SequenceMatcher

from pyoxigraph import Literal, NamedNode

from ontology.vocabulary import ONTOLOGY, RDFS, shorten

MAX_OFFERED = 3
# How alike two names must be, under the same prefix and under another.
NEAR, NEAR_ELSEWHERE = 0.6, 0.75


def _terms() -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for term, predicate, comment in ONTOLOGY:
        if predicate == RDFS.comment and isinstance(term, NamedNode) and isinstance(comment, Literal):
            prefix, _, name = shorten(term.value).partition(":")
            found.setdefault(prefix, {})[name] = comment.value
    return found


# What each term means, by its prefix and its name.
TERMS = _terms()


def nearest_terms(term: str) -> list[str]:
    """Those of the same name under another prefix or in another case, or else those spelt most like it."""
    own, _, wanted = term.partition(":")
    likeness = {
        f"{prefix}:{name}": (SequenceMatcher(None, wanted.casefold(), name.casefold()).ratio(), prefix == own)
        for prefix, names in TERMS.items()
        for name in names
    }
    same = [each for each, (ratio, _) in likeness.items() if ratio == 1]
    near = [each for each, (ratio, is_own) in likeness.items() if ratio >= (NEAR if is_own else NEAR_ELSEWHERE)]
    return sorted(same or near, key=likeness.__getitem__, reverse=True)[:MAX_OFFERED]
