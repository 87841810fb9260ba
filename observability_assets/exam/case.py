"""An exam's cases, and where they are kept: outside the tenant's folder, which is all that the ranker reads."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, TypeAdapter

from observability_assets.ranking.window import Question
from resources.lake.partition import UNDATED, Partition
from resources.lake.tenant import Tenant

DATASET = "cases"


class Fault(BaseModel, frozen=True):
    component: str | None = None
    # In our words, where the key's reason has a counterpart.
    reason: str | None = None
    # In the key's own words.
    label: str | None = None
    at: datetime | None = None


class Case(BaseModel, frozen=True):
    name: str
    question: Question
    # Empty for a window with no fault.
    faults: list[Fault]
    # What OpenRCA asks of this case: each fault, with only the elements that earn a point.
    asked: list[Fault] = []
    labelled_by: str = ""


CASES = TypeAdapter(list[Case])


def exam_folder(tenant: Tenant) -> Partition:
    return Partition(tenant.home.store.root / "exams" / tenant.name, UNDATED, tenant.home.store)


def set_cases(tenant: Tenant, cases: Sequence[Case]) -> None:
    ordered = sorted(cases, key=lambda case: (case.question.comparison.window.start, case.name))
    exam_folder(tenant).publish_text(DATASET, CASES.dump_json(ordered).decode(), ".json", len(ordered))


def cases_of(tenant: Tenant) -> list[Case]:
    path = exam_folder(tenant).file(DATASET)
    return CASES.validate_json(path.read_bytes()) if path else []
