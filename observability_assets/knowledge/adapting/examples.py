"""What a tenant's pairs say about a new query. All of it is one ridge regression on the likeness of queries."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

# The larger it is, the less one pair can teach.
RIDGE = 1.0
Numbers = NDArray[np.float64]
_TEXTS, _NUMBERS = pl.List(pl.String), pl.List(pl.Float32)
SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("key", "query", "source_id", "rule"), pl.String()),
        "known_at": pl.Datetime("us", "UTC"),
        **dict.fromkeys(("categories", "terms", "shared_terms", "hits"), _TEXTS),
        **dict.fromkeys(("hit_shares", "vector", "target"), _NUMBERS),
    }
)


@dataclass(frozen=True)
class Example:
    """A pair, as the index sees it."""

    key: str
    query: str
    source_id: str
    rule: str
    known_at: datetime | None
    categories: list[str]
    # The query's terms, and those of them that its document has.
    terms: list[str]
    shared_terms: list[str]
    # What a search finds for it untuned, and how it divides its belief among them.
    hits: list[str]
    hit_shares: list[float]
    # Of the query and of the document. They are empty without an embedding model.
    vector: list[float]
    target: list[float]


@dataclass(frozen=True)
class Reading:
    """Of one query."""

    # For each example, how like the query it is, and its coefficient in the regression.
    likeness: Numbers
    coefficients: Numbers
    # The query's vector, moved as those like it must be moved to reach their documents.
    projected: list[float] | None


class Examples:
    def __init__(self, examples: Sequence[Example]) -> None:
        self.all, self.links = examples, Counter(each.source_id for each in examples)
        self.expected, self._holding = Counter[str](), dict[str, list[int]]()
        for number, each in enumerate(examples):
            self.expected.update(dict(zip(each.hits, each.hit_shares, strict=True)))
            for term in each.terms:
                self._holding.setdefault(term, []).append(number)
        self._shared = Counter(term for each in examples for term in each.shared_terms)
        self._vectors = np.array([each.vector for each in examples])
        self._moves = np.array([each.target for each in examples]) - self._vectors
        self._lengths = np.array([np.linalg.norm([*map(self._rarity, each.terms)]) or 1 for each in examples])

    def read(self, terms: Sequence[str], vector: Sequence[float] | None) -> Reading:
        likeness = self._likeness(terms, vector)
        coefficients = self._inverse @ likeness
        if not (vector and self._vectors.size):
            return Reading(likeness, coefficients, None)
        moved = vector + coefficients @ self._moves
        return Reading(likeness, coefficients, (moved / (np.linalg.norm(moved) or 1)).tolist())

    def trust(self, term: str) -> float:
        """Words that every alert has, and that their runbooks lack, count for little."""
        return ((self._shared[term] + 1) / (len(self._holding.get(term, ())) + 2)) ** 2

    def categories(self, reading: Reading) -> Mapping[str, float]:
        """How well the query fits each kind of cause."""
        found: dict[str, float] = {}
        for each, coefficient in zip(self.all, reading.coefficients.tolist(), strict=True):
            found |= {name: found.get(name, 0) + coefficient for name in each.categories}
        return found

    @cached_property
    def _inverse(self) -> Numbers:
        kernel = np.array([self._likeness(each.terms, None) for each in self.all]).reshape(len(self.all), len(self.all))
        meanings = self._vectors @ self._vectors.T / 2 if self._vectors.size else 0
        return np.asarray(np.linalg.inv(kernel + meanings + RIDGE * np.eye(len(self.all))), np.float64)

    def _likeness(self, terms: Sequence[str], vector: Sequence[float] | None) -> Numbers:
        """Half by rare words in common, and half by meaning."""
        words = np.zeros(len(self.all))
        for term in terms:
            words[self._holding.get(term, [])] += self._rarity(term) ** 2
        words /= self._lengths * (np.linalg.norm([*map(self._rarity, terms)]) or 1)
        return (words + (self._vectors @ vector if vector else 0)) / 2 if self._vectors.size else words

    def _rarity(self, term: str) -> float:
        return float(np.log((len(self.all) + 1) / (len(self._holding.get(term, ())) + 0.5)))
