"""A search: filter exactly, rank the rest, then validate the best and refill."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

import polars as pl

from observability_assets.datasets.declaration import Input
from observability_assets.graph.gate import CATALOGUE_GRAPH
from observability_assets.identity.pods import POD_NAMING
from observability_assets.knowledge import index
from observability_assets.knowledge.adapting import pairs
from observability_assets.knowledge.adapting.adapter import ADAPTER, Adapter, adapter_in_use
from observability_assets.knowledge.document import Document, folded
from observability_assets.knowledge.fields import (
    CONTEXT,
    CONTEXT_SETTINGS,
    TenantContext,
    environment_named,
    periods_at,
)
from observability_assets.knowledge.query import MAX_QUERY, Found, Hit, Method, Query
from observability_assets.knowledge.query_expansion import Surroundings
from observability_assets.knowledge.ranking import MIN_MEANING, Candidate, Search, candidates, wording_of
from observability_assets.knowledge.stores import Store, open_store
from observability_assets.learning.propagation import PROPAGATION
from resources.config.errors import InputError
from resources.lake.reader import Reader
from resources.llm.embedder import Embedder, NoEmbedder, open_embedder

# A hit is also relevant with this share of the query's words in one unit.
MIN_COVERED = {"hybrid": 0.5, "bm25": 0.3, "vectors": float("inf")}
# After this many irrelevant candidates running, the rest are taken to be so too.
PATIENCE = 20
LEADING = 3
NOTHING = "nothing relevant"
# What a search by text alone reads, and what one reads that names services or alert rules too.
TEXT_SEARCH = (Input(index.DATASET).snapshot(), *ADAPTER)
TEXT_SEARCH_SETTINGS = ("glossary", "periods", "memory", "environment")
SEARCH = (
    *TEXT_SEARCH,
    Input("verdicts_graph").snapshot(),
    CATALOGUE_GRAPH,
    *CONTEXT,
    *PROPAGATION,
    Input(pairs.GIVEN).snapshot(),
)
SEARCH_SETTINGS = (*TEXT_SEARCH_SETTINGS, *CONTEXT_SETTINGS, *POD_NAMING)


class Memory:
    def __init__(self, reader: Reader, built: index.Index, store: Store) -> None:
        self._context, self._index, self._store = TenantContext(reader), built, store
        self._surroundings: dict[datetime | None, Surroundings] = {}
        self._embedder: Embedder | None = None
        self._adapter: Adapter | None = None
        self.no_vectors = built.no_vectors
        try:
            if "vectors" in built.files:
                self._embedder = open_embedder(reader.home_settings.memory.embedding_model)
        except NoEmbedder as why:
            self.no_vectors = str(why)
        if self._embedder and self._embedder.identity != built.embedder:
            self._embedder, self.no_vectors = None, "the index was made with another embedding model; add to it again"

    @property
    def embedder_identity(self) -> str | None:
        return self._embedder.identity if self._embedder else None

    def tuned_by(self, adapter: Adapter | None) -> "Memory":
        self._adapter = adapter
        return self

    def search(self, asked: Query, method: Method = "hybrid") -> Found:
        adapter, around = self._adapter if method == "hybrid" else None, self._around(asked)
        search, relaxed = self.prepared(asked, method), list[str]()
        notes = [self._why_no_vector] if search.method != method else []
        for name in (None, *(name for name in asked.may_relax if getattr(search.query, name))):
            if name:
                search = replace(search, query=replace(search.query, **{name: []}))  # type: ignore[arg-type]
                relaxed.append(name)
            suggested = self.docs_named(adapter.suggested(search)) if adapter else []
            ranked = candidates(search, suggested)
            ranked = adapter.reordered(search, ranked, len(suggested)) if adapter else ranked
            hits, dropped = _validated(_relevant(ranked, search, bool(adapter)), search.query, around, asked.service)
            if hits:
                break
        return Found(
            hits=hits,
            method=search.method,
            widened=search.widened,
            relaxed=relaxed,
            dropped=dropped,
            notes=notes if hits else [*notes, NOTHING],
            tuned=adapter.version if adapter else None,
        )

    def prepared(self, asked: Query, method: Method = "hybrid") -> Search:
        if len(asked.text) > MAX_QUERY:
            raise InputError(f"a query may have {MAX_QUERY:,} characters; shorten it")
        reader, glossary, widened = self._context.reader, self._context.glossary, self._around(asked).widened(asked)
        query = replace(
            asked,
            service=asked.service + widened.get("service", []),
            category=asked.category + widened.get("category", []),
            environment=environment_named(asked.environment or reader.settings.environment),
            period=asked.period or periods_at(reader, asked.as_of or datetime.now(UTC)),
        )
        wording = wording_of(self._store, self._index.documents, query.text, widened.get("concepts", []), glossary)
        links = pairs.linked_by(reader, query.alert_rule)
        linked = {doc: rules for source_id, rules in links.items() for doc in self.docs_named([source_id])}
        embedder = self._embedder if method != "bm25" else None
        vector = embedder.vector(query.text).tolist() if embedder and embedder.reads(query.text) else None
        return Search(self._store, glossary, query, wording, vector, method if vector else "bm25", linked, widened)

    def docs_named(self, source_ids: Sequence[str]) -> list[int]:
        return self._source_ids.is_in(source_ids).arg_true().to_list()

    @cached_property
    def _source_ids(self) -> pl.Series:
        return index.source_ids(self._context.reader, self._index)

    def _around(self, query: Query) -> Surroundings:
        return self._surroundings.setdefault(query.as_of, Surroundings(self._context, query.as_of))

    @property
    def _why_no_vector(self) -> str:
        return f"BM25 alone: {self.no_vectors or 'the embedding model cannot read this query'}"


@contextmanager
def open_memory(reader: Reader, tuned: bool = True) -> Iterator[Memory]:
    built = index.required(reader)
    with open_store(reader, built) as store:
        memory = Memory(reader, built, store)
        yield memory.tuned_by(adapter_in_use(reader, memory.embedder_identity) if tuned else None)


def _matches(document: Document, query: Query) -> list[str]:
    names = "service", "alert_rule", "category"
    return [name for name in names if {*folded(getattr(document, name))} & {*folded(getattr(query, name))}]


def _relevant(ranked: Iterable[Candidate], search: Search, is_tuned: bool) -> Iterator[Candidate]:
    misses: list[Candidate] = []
    for place, each in enumerate(ranked, 1):
        matches = _matches(each.document, search.query)
        named = "alert_rule" in matches or {"service", "category"} <= set(matches)
        if named or each.is_vouched_for or each.meaning >= MIN_MEANING or each.covered >= MIN_COVERED[search.method]:
            # What the pairs put just ahead of a relevant hit need share no word with the query.
            yield from misses if is_tuned and place <= LEADING else ()
            misses = []
            yield each
        elif len(misses := [*misses, each]) == PATIENCE:
            return


def _validated(
    ranked: Iterable[Candidate], query: Query, around: Surroundings, places: list[str]
) -> tuple[list[Hit], dict[str, int]]:
    hits, dropped = dict[int, Hit](), Counter[str]()
    for seen, each in enumerate(ranked):
        # A little further than is needed, for the other accounts of what was found.
        if len(hits) == query.top and seen >= query.top + PATIENCE:
            break
        document, unit = each.document, each.unit
        if objection := _objection(document, query, around, places):
            dropped[objection] += len(hits) < query.top
        elif each.account in hits:
            hits[each.account].also.append(document.name)
        elif len(hits) < query.top:
            passage = {"lines": (unit.first_line, unit.last_line), "path": unit.path, "text": unit.text}
            found = {"score": each.score, "matches": _matches(document, query)}
            hits[each.account] = Hit.model_validate({**vars(document), **passage, **found})
    return list(hits.values()), dict(+dropped)


def _objection(document: Document, query: Query, around: Surroundings, places: list[str]) -> str | None:
    """What was not yet known never gets this far."""
    if document.mitigation_status in ("disproved", "retired"):
        return document.mitigation_status
    if query.verified_only and document.mitigation_status != "verified":
        return "unverified"
    if document.valid_until and document.valid_until <= (query.as_of or datetime.now(UTC)):
        return "expired"
    return None if around.reaches(document, places) else "out of reach"
