"""The second step of a search: BM25 and exact vector search together, over what the filter leaves."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from observability_assets.knowledge.document import Document, Unit, folded
from observability_assets.knowledge.glossary import Glossary
from observability_assets.knowledge.query import Method, Query
from observability_assets.knowledge.stores import Store
from observability_assets.knowledge.terms import CONCEPT, terms_of
from resources.config.clock import LATEST
from resources.lake.database import named_text

LEXICAL_SHARE: dict[Method, float] = {"hybrid": 0.5, "bm25": 1.0, "vectors": 0.0}
WEIGHTS = {
    # Added to a score of at most 1 for a document that names the very rule or service.
    "rule_bonus": 0.3,
    "service_bonus": 0.1,
    # For the one that the alert's own rule links to.
    "link_bonus": 4.0,
    "category_boost": 1.2,
    "period_boost": 1.15,
    # About the similarity of two texts that have nothing in common but their field.
    "unrelated": 0.15,
}
FILTERS = ("service", "alert_rule", "severity", "region", "source_type", "environment")
# A hit is relevant with this much similarity.
MIN_MEANING = 0.35
MAX_TERMS = 64
PAGE, MAX_PAGES = 50, 10
_HOLDING = "SELECT term, count(*) FROM postings WHERE term = ANY($terms::text[]) AND unit < 0 GROUP BY term"
_NO_MEANINGS = "SELECT doc, unit, 0::float8 AS meaning FROM units WHERE false"


@dataclass(frozen=True)
class Candidate:
    doc: int
    document: Document
    account: int
    unit: Unit
    score: float
    # The share of the query's words, by rarity, that one unit has, and the greatest cosine similarity.
    covered: float
    meaning: float
    # Whether the tenant's pairs show it to be relevant, however low those are.
    is_vouched_for: bool = False


@dataclass(frozen=True)
class Wording:
    terms: list[str]
    weights: list[float]
    shares: list[float]
    # Those that no document has are among these.
    all_terms: list[str]


@dataclass(frozen=True)
class Search:
    """A query as the index is asked it."""

    store: Store
    glossary: Glossary
    query: Query
    wording: Wording
    vector: list[float] | None
    method: Method
    # The documents that the alerts' own rules link to, each with those rules.
    linked: Mapping[int, list[str]]
    # What the graph added to the query.
    widened: dict[str, list[str]]

    @property
    def terms(self) -> list[str]:
        return self.wording.all_terms


def wording_of(store: Store, documents: int, text: str, concepts: Sequence[str], glossary: Glossary) -> Wording:
    """A glossary's phrase is covered by any of its concept's phrases, and not by its own words."""
    found = terms_of(pl.Series([text, glossary.without_phrases(text)]))
    marks = dict.fromkeys((CONCEPT + each for each in concepts), 1)
    counts, needed = (dict(found.filter(row=row).select("term", "count").rows()) | marks for row in (0, 1))
    holding = dict(store.rows(_HOLDING, {"terms": sorted(counts)}))
    rarity = {term: math.log(1 + documents / max(holding.get(term, 0), 1)) for term in {*counts, *needed}}
    terms = sorted(holding, key=lambda term: (holding[term], term))[:MAX_TERMS]
    total = sum(rarity[term] for term in needed) or 1
    shares = [rarity[term] / total * (term in needed) for term in terms]
    return Wording(terms, [1 + math.log(counts[term]) for term in terms], shares, sorted(counts))


def candidates(search: Search, first: Sequence[int] = ()) -> Iterator[Candidate]:
    """Best first. The first page also has the documents in `first`."""
    store, query, wording, vector, method = search.store, search.query, search.wording, search.vector, search.method
    values = {**vars(query), "environment": [query.environment]}
    wanted = {name: folded(values[name]) for name in (*FILTERS, "category", "period")}
    tests = {name: f"{name} IS NULL OR {name} && ${name}::text[]" for name in FILTERS}
    tests["alert_rule"] += " OR doc = ANY($linked::int[])"
    filters = "".join(f" AND ({test})" for name, test in tests.items() if wanted[name])
    sql = named_text(__package__, "rank.sql").format(filters=filters, meanings=meanings_sql(store, vector))
    named = {"named_rule": wanted["alert_rule"], "named_service": wanted["service"], "likely": wanted["category"]}
    about = {"as_of": (query.as_of or LATEST).timestamp(), "vector": vector, "lexical": LEXICAL_SHARE[method]}
    size = max(PAGE, query.top) + len(first)
    parameters = {**wanted, **named, **about, **WEIGHTS, **vars(wording), "page": size, "first": list(first)}
    parameters["linked"] = list(search.linked)
    for page in range(MAX_PAGES):
        rows = store.rows(sql, {**parameters, "passed": page * size})
        documents = _by_key(store, "SELECT doc, document, account FROM documents", "doc", [row[0] for row in rows])
        units = _by_key(
            store, "SELECT unit, first_line, last_line, path, text FROM units", "unit", [row[1] for row in rows]
        )
        for doc, unit, *measures in rows:
            stored, account = documents[doc]
            document = Document.model_validate_json(stored)
            document.alert_rule.extend(set(search.linked.get(doc, ())) - set(document.alert_rule))
            yield Candidate(doc, document, account, Unit(*units[unit]), *measures)
        if len(rows) < PAGE:
            return


def meanings_sql(store: Store, vector: list[float] | None) -> str:
    return f"SELECT doc, unit, {store.similarity} AS meaning FROM vectors" if vector else _NO_MEANINGS


def _by_key(store: Store, select: str, key: str, keys: list[int]) -> dict[int, list[Any]]:
    return {first: rest for first, *rest in store.rows(f"{select} WHERE {key} = ANY($keys::int[])", {"keys": keys})}
