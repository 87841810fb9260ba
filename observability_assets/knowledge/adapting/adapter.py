"""Puts a search's best candidates in a new order, by what the tenant's pairs have taught."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice

import numpy as np
import polars as pl

from observability_assets.datasets.declaration import Input
from observability_assets.knowledge.adapting.examples import Example, Examples, Numbers, Reading
from observability_assets.knowledge.adapting.pairs import plain
from observability_assets.knowledge.document import Document
from observability_assets.knowledge.glossary import Glossary
from observability_assets.knowledge.ranking import MIN_MEANING, PAGE, Candidate, Search, meanings_sql
from observability_assets.learning import versions
from observability_assets.learning.versions import UNDOING, Learnt, Version
from resources.lake.database import named_text
from resources.lake.reader import Reader

DATASET, EXAMPLES = "retrieval_adapter", "retrieval_examples"
# What `adapter_in_use` reads.
ADAPTER = (Input(DATASET).snapshot(), UNDOING)
FEATURES = (
    *("untuned", "words", "best_passage", "whole_meaning", "long", "short"),
    *("linked", "underrated", "nearest_pair", "regression", "folder", "category"),
)
# As the weight of the untuned score, this makes it a log of odds.
SHARPNESS = 8.0
# The documents of this many of the likest pairs are candidates, however they scored.
NEIGHBOURS = 10
# Among a version's weights, the similarity from which a hit is relevant. It holds only for a query that has some
# candidate this similar: one on another subject altogether has none.
BAR, ON_TOPIC = "relevant_from", 0.3
# Added to the score of a document that a pair gives for this very query.
KNOWN = 2.0


class Tuned(Learnt, frozen=True):
    pairs: int = 0
    # The key of each pair that there was at the last trial.
    tried: list[str] = []
    # The weights that made the examples' vectors.
    embedder: str | None = None


class Adapter:
    def __init__(self, examples: Sequence[Example], weights: Mapping[str, float], version: str = "") -> None:
        self.version, self._examples, self._weights = version, examples, np.array([weights.get(n, 0) for n in FEATURES])
        self._bar = weights.get(BAR, MIN_MEANING)
        self._known: dict[int, Examples] = {}

    def with_weights(self, weights: Mapping[str, float]) -> "Adapter":
        other = Adapter(self._examples, weights)
        other._known = self._known
        return other

    def suggested(self, search: Search) -> list[str]:
        """Each a `source_id`."""
        examples = self._as_of(search.query.as_of)
        nearest = np.argsort(-examples.read(search.terms, search.vector).likeness)[:NEIGHBOURS]
        return list({each.source_id for each in (*self._given(search), *(examples.all[n] for n in nearest))})

    def reordered(self, search: Search, ranked: Iterator[Candidate], suggested: int) -> Iterator[Candidate]:
        """The first page of `ranked` is longer by those that were suggested."""
        if not (best := list(islice(ranked, max(PAGE, search.query.top) + suggested))):
            return
        features, given = self.features(search, best), self._given(search)
        scores, nearest = features @ self._weights / SHARPNESS, features[:, FEATURES.index("nearest_pair")]
        meanings = np.maximum([each.meaning for each in best], nearest)
        relevant = meanings >= (self._bar if meanings.max() >= ON_TOPIC else MIN_MEANING)
        tuned = [
            _told(replace(each, score=round(score, 4), is_vouched_for=is_relevant), given)
            for each, score, is_relevant in zip(best, scores.tolist(), relevant.tolist(), strict=True)
        ]
        yield from (tuned := sorted(tuned, key=lambda each: (-each.score, each.doc)))
        yield from (replace(each, score=min(each.score, tuned[-1].score)) for each in ranked)

    def features(self, search: Search, candidates: Sequence[Candidate]) -> Numbers:
        """A row for each. They are scaled to vary about as much as the untuned score does."""
        examples = self._as_of(search.query.as_of)
        reading = examples.read(search.terms, search.vector)
        size, whole, part, best, mean = _measures(search, examples, reading, candidates).T
        nearest, summed, by_folder = defaultdict[str, float](float), defaultdict[str, float](float), dict[str, float]()
        for each, likeness, coefficient in zip(examples.all, reading.likeness, reading.coefficients, strict=True):
            nearest[each.source_id] = max(nearest[each.source_id], likeness)
            summed[each.source_id] += coefficient
            by_folder[_folder(each.source_id)] = max(by_folder.get(_folder(each.source_id), 0), likeness)
        names, causes = [each.document.source_id for each in candidates], examples.categories(reading)
        columns: dict[str, Iterable[float]] = {
            "untuned": [each.score for each in candidates],
            "words": (whole / (whole.max() or 1) + part / (part.max() or 1)) / 2,
            "best_passage": 2 * best,
            "whole_meaning": 2 * mean,
            # No weight is negative, so that being linked can never count against a document. Length can.
            "long": np.log(size) / 5,
            "short": -np.log(size) / 5,
            "linked": [(name in examples.links) / 2 for name in names],
            "underrated": [math.log((examples.links[n] + 0.3) / (examples.expected[n] + 0.3)) / 4 for n in names],
            "nearest_pair": [nearest[name] for name in names],
            "regression": [summed[name] for name in names],
            "folder": [by_folder.get(_folder(name), 0) for name in names],
            "category": [
                max((causes.get(name, 0) for name in categories_of(each.document, search.glossary)), default=0)
                for each in candidates
            ],
        }
        return np.array([list(columns[name]) for name in FEATURES]).T

    def _given(self, search: Search) -> list[Example]:
        text = plain(search.query.text)
        return [each for each in self._as_of(search.query.as_of).all if plain(each.query) == text]

    def _as_of(self, time: datetime | None) -> Examples:
        known = [each for each in self._examples if not (time and each.known_at and each.known_at > time)]
        if len(known) not in self._known:
            # Each holds a matrix of all its pairs, so only the last is kept.
            self._known.clear()
            self._known[len(known)] = Examples(known)
        return self._known[len(known)]


def adapter_in_use(reader: Reader, embedder: str | None) -> Adapter | None:
    """None too if its vectors are another embedding model's, until it is built again."""
    tuned = versions.stored(reader, DATASET, Tuned) or Tuned()
    version = tuned.in_use(versions.undone(reader, DATASET))
    return of_version(version, stored_examples(reader)) if version and tuned.embedder == embedder else None


def of_version(version: Version | None, examples: Iterable[Example]) -> Adapter | None:
    keys = set(version.cases if version else ())
    taught = [each for each in examples if each.key in keys]
    return Adapter(taught, version.weights, version.id) if version and taught else None


def stored_examples(reader: Reader) -> list[Example]:
    path = reader.file(EXAMPLES)
    return [Example(**row) for row in pl.read_parquet(path, glob=False).to_dicts()] if path else []


def categories_of(document: Document, glossary: Glossary) -> list[str]:
    return document.category or sorted(glossary.reasons_in(document.title))


def _measures(search: Search, examples: Examples, reading: Reading, candidates: Sequence[Candidate]) -> Numbers:
    terms, docs = search.wording.terms, [each.doc for each in candidates]
    weights = [weight * examples.trust(term) for term, weight in zip(terms, search.wording.weights, strict=True)]
    sql = named_text(__package__, "measures.sql").format(meanings=meanings_sql(search.store, reading.projected))
    rows = search.store.rows(sql, {"terms": terms, "weights": weights, "docs": docs, "vector": reading.projected})
    by_doc = {doc: measures for doc, *measures in rows}
    return np.array([by_doc[doc] for doc in docs])


def _told(candidate: Candidate, given: Sequence[Example]) -> Candidate:
    if any(each.source_id == candidate.document.source_id for each in given):
        return replace(candidate, score=round(candidate.score + KNOWN, 4), is_vouched_for=True)
    return candidate


def _folder(source_id: str) -> str:
    return source_id.rpartition("/")[0]
