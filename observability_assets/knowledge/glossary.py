"""Phrases that mean the same. Each group is a concept, and some concepts are failure modes."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ontology.closed_lists import allowed
from ontology.glossary import phrases
from ontology.vocabulary import RCA


class Glossary:
    def __init__(self, own: Mapping[str, Sequence[str]]) -> None:
        self.phrases: dict[str, list[str]] = defaultdict(list)
        for concept, phrase in (*phrases(), *((name, phrase) for name, group in own.items() for phrase in group)):
            self.phrases[concept].append(phrase)
        # Both Python and Polars read these.
        self.patterns = {concept: "(?i)" + "|".join(map(_pattern, group)) for concept, group in self.phrases.items()}

    def concepts_in(self, text: str) -> list[str]:
        return [concept for concept, pattern in self.patterns.items() if re.search(pattern, spaced(text))]

    def reasons_in(self, text: str) -> set[str]:
        return set(self.concepts_in(text)) & allowed(RCA.reason)

    def without_phrases(self, text: str) -> str:
        text = spaced(text)
        for pattern in self.patterns.values():
            text = re.sub(pattern, " ", text)
        return text


def spaced(text: str) -> str:
    """So that the alert ServiceDown holds the phrase "service down"."""
    return re.sub(r"([a-z])([A-Z])", r"\1 \2", text)


def _pattern(phrase: str) -> str:
    """Chinese has no spaces, so only a Latin letter or a digit may not run on."""
    words = r"[\s_-]*".join(
        re.sub(r"[^\w]", lambda mark: f"\\x{ord(mark[0]):02x}" if mark[0].isascii() else mark[0], word)
        for word in spaced(phrase).split()
    )
    before, after = (edge.isascii() and edge.isalnum() for edge in (phrase[0], phrase[-1]))
    return ("(?:^|[^a-z0-9])" if before else "") + words + ("s?(?:$|[^a-z0-9])" if after else "")
