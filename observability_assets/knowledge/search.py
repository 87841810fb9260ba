"""A search: filter exactly, rank the rest, then validate the best and refill."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from observability_assets.datasets.declaration import Input
from observability_assets.graph.gate import CATALOGUE_GRAPH
from observability_assets.identity.pods import POD_NAMING
from observability_assets.knowledge import index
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
from observability_assets.knowledge.ranking import Candidate, candidates, wording_of
from observability_assets.knowledge.stores import Store, open_store
from observability_assets.learning.propagation import PROPAGATION
from resources.config.errors import InputError
from resources.lake.reader import Reader
from resources.llm.embedder import Embedder, NoEmbedder, open_embedder

# A hit is relevant with this much similarity, or with this share of the query's words in one unit.
MIN_MEANING = 0.35
MIN_COVERED = {"hybrid": 0.5, "bm25": 0.3, "vectors": float("inf")}
# After this many irrelevant candidates running, the rest are taken to be so too.
PATIENCE = 20
NOTHING = "nothing relevant"
# What a search by text alone reads, and what one reads that names services or alert rules too.
TEXT_SEARCH, TEXT_SEARCH_SETTINGS = Input(index.DATASET).snapshot(), ("glossary", "periods", "memory", "environment")
SEARCH = (TEXT_SEARCH, Input("verdicts_graph").snapshot(), CATALOGUE_GRAPH, *CONTEXT, *PROPAGATION)
SEARCH_SETTINGS = (*TEXT_SEARCH_SETTINGS, *CONTEXT_SETTINGS, *POD_NAMING)


class Memory:
    def __init__(self, reader: Reader, built: index.Index, store: Store) -> None:
        self._context, self._index, self._store = TenantContext(reader), built, store
        self._surroundings: dict[datetime | None, Surroundings] = {}
        self._embedder: Embedder | None = None
        self.no_vectors = built.no_vectors
        try:
            if "vectors" in built.files:
                self._embedder = open_embedder(reader.home_settings.memory.embedding_model)
        except NoEmbedder as why:
            self.no_vectors = str(why)
        if self._embedder and self._embedder.identity != built.embedder:
            self._embedder, self.no_vectors = None, "the index was made with another embedding model; add to it again"

    def search(self, asked: Query, method: Method = "hybrid") -> Found:
        if len(asked.text) > MAX_QUERY:
            raise InputError(f"a query may have {MAX_QUERY:,} characters; shorten it")
        reader, glossary = self._context.reader, self._context.glossary
        around = self._surroundings.setdefault(asked.as_of, Surroundings(self._context, asked.as_of))
        widened = around.widened(asked)
        query = replace(
            asked,
            service=asked.service + widened.get("service", []),
            category=asked.category + widened.get("category", []),
            environment=environment_named(asked.environment or reader.settings.environment),
            period=asked.period or periods_at(reader, asked.as_of or datetime.now(UTC)),
        )
        wording = wording_of(self._store, self._index.documents, query.text, widened.get("concepts", []), glossary)
        vector, notes = self._vector(query.text) if method != "bm25" else (None, [])
        method, relaxed = method if vector else "bm25", list[str]()
        for name in (None, *(name for name in query.may_relax if getattr(query, name))):
            if name:
                query = replace(query, **{name: []})  # type: ignore[arg-type]
                relaxed.append(name)
            ranked = _relevant(candidates(self._store, query, wording, vector, method), query, method)
            hits, dropped = _validated(ranked, query, around, asked.service)
            if hits:
                break
        if not hits:
            notes.append(NOTHING)
        return Found(hits=hits, method=method, widened=widened, relaxed=relaxed, dropped=dropped, notes=notes)

    def _vector(self, text: str) -> tuple[list[float] | None, list[str]]:
        if self._embedder and self._embedder.reads(text):
            return self._embedder.vector(text).tolist(), []
        return None, [f"BM25 alone: {self.no_vectors or 'the embedding model cannot read this query'}"]


@contextmanager
def open_memory(reader: Reader) -> Iterator[Memory]:
    if not (built := index.current(reader)):
        raise InputError(f"{reader.name} has no knowledge yet; add some with `ontoscope memory add`")
    with open_store(reader, built) as store:
        yield Memory(reader, built, store)


def _matches(document: Document, query: Query) -> list[str]:
    names = "service", "alert_rule", "category"
    return [name for name in names if {*folded(getattr(document, name))} & {*folded(getattr(query, name))}]


def _relevant(ranked: Iterable[Candidate], query: Query, method: Method) -> Iterator[Candidate]:
    misses = 0
    for each in ranked:
        matches = _matches(each.document, query)
        named = "alert_rule" in matches or {"service", "category"} <= set(matches)
        if named or each.meaning >= MIN_MEANING or each.covered >= MIN_COVERED[method]:
            misses = 0
            yield each
        elif (misses := misses + 1) == PATIENCE:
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
