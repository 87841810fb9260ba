"""The memory's exam: BM25, vectors and the hybrid, on queries whose right document is known."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from observability_assets.exam.result import percent
from observability_assets.knowledge import index
from observability_assets.knowledge.query import Method, Query
from observability_assets.knowledge.search import open_memory
from observability_assets.learning import statistics
from observability_assets.learning.statistics import Comparison, Estimate
from resources.config.errors import InputError
from resources.lake.partition import EXAMS
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant
from resources.sources.csv_file import first_cells, read_records

DATASET = "memory_exam_result"
METHODS: tuple[Method, ...] = ("bm25", "vectors", "hybrid")
DEPTH = 10
QUERIES, STORED_QUERIES = "memory_exam_queries", "queries"


class Asked(BaseModel, frozen=True):
    query: str
    # Empty if nothing is relevant.
    source_id: str


class ArmResult(BaseModel, frozen=True):
    ac_at_1: Estimate | None
    ac_at_3: Estimate | None
    reciprocal_rank: Estimate | None
    # Nothing is found although a document is right, and something is found although none is.
    abstentions: Estimate | None
    false_alarms: Estimate | None


class CaseResult(Asked, frozen=True):
    places: dict[str, int | None]


class Result(BaseModel, frozen=True):
    arms: dict[str, ArmResult]
    # Of the hybrid with each other arm.
    comparisons: list[Comparison]
    cases: list[CaseResult]
    no_vectors: str | None

    def table(self) -> list[dict[str, str]]:
        verdicts = {each.against: f"{each.verdict} (p={each.p_holm:.2g})" for each in self.comparisons}
        return [
            {
                "arm": name,
                "first": percent(arm.ac_at_1, interval=True),
                "top three": percent(arm.ac_at_3, interval=True),
                "reciprocal rank": percent(arm.reciprocal_rank),
                "found nothing": percent(arm.abstentions),
                "false alarms": percent(arm.false_alarms),
                "hybrid is better": verdicts.get(name, ""),
            }
            for name, arm in self.arms.items()
        ]


_ASKED = TypeAdapter(list[Asked])


def is_key(path: Path) -> bool:
    return path.is_file() and {"query", "source_id"} <= first_cells(path, "utf-8")


def set_key(tenant: Tenant, path: Path) -> None:
    key = read_records(path, list(Asked.model_fields), [], Asked.model_validate)
    named = [each.source_id for each in key if each.source_id]
    if named and not index.documents_named(tenant, *named):
        raise InputError(f"{tenant.name} has no document {named[0]}; add the folder that this path is relative to")
    tenant.partition(EXAMS).publish_text(STORED_QUERIES, _ASKED.dump_json(key).decode(), ".json", len(key))


def run_exam(tenant: Reader) -> Result:
    if not (path := tenant.file(STORED_QUERIES, EXAMS)):
        raise InputError(f"{tenant.name} has no exam for its memory; set one with `ontoscope exam --cases`")
    key = _ASKED.validate_json(path.read_bytes())
    with open_memory(tenant) as memory:
        found = {
            method: [
                [hit.source_id for hit in memory.search(Query(each.query, top=DEPTH), method).hits] for each in key
            ]
            for method in (METHODS[:1] if memory.no_vectors else METHODS)
        }
    places = {
        method: [
            names.index(each.source_id) + 1 if each.source_id in names else None
            for each, names in zip(key, hits, strict=True)
        ]
        for method, hits in found.items()
    }
    firsts = {str(name): [place == 1 for place in each] for name, each in places.items()}
    return Result(
        arms={method: _summary(key, found[method], places[method]) for method in found},
        comparisons=statistics.compare(firsts.pop("hybrid"), firsts) if "hybrid" in firsts else [],
        cases=[
            CaseResult(**vars(each), places={name: places[name][n] for name in places}) for n, each in enumerate(key)
        ],
        no_vectors=memory.no_vectors,
    )


def last_result(tenant: Reader) -> Result:
    path = tenant.file(DATASET, EXAMS)
    assert path
    return Result.model_validate_json(path.read_bytes())


def _summary(key: Sequence[Asked], found: Sequence[list[str]], places: Sequence[int | None]) -> ArmResult:
    answered = [place or float("inf") for each, place in zip(key, places, strict=True) if each.source_id]
    pairs = [(bool(each.source_id), bool(hits)) for each, hits in zip(key, found, strict=True)]
    return ArmResult(
        ac_at_1=statistics.share([place <= 1 for place in answered]),
        ac_at_3=statistics.share([place <= 3 for place in answered]),
        reciprocal_rank=statistics.mean([1 / place for place in answered]),
        abstentions=statistics.share([not any_found for has_answer, any_found in pairs if has_answer]),
        false_alarms=statistics.share([any_found for has_answer, any_found in pairs if not has_answer]),
    )
