"""An exam's cases, and where they are kept: outside the tenant's folder, which is all that the ranker reads."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, TypeAdapter

from observability_assets.ranking.window import Question
from resources.lake.partition import EXAMS
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant

ASSET, DATASET = "exam_cases", "cases"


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


def set_cases(tenant: Tenant, cases: Sequence[Case]) -> None:
    ordered = sorted(cases, key=lambda case: (case.question.comparison.window.start, case.name))
    tenant.partition(EXAMS).publish_text(DATASET, CASES.dump_json(ordered).decode(), ".json", len(ordered))


def cases_of(reader: Reader) -> list[Case]:
    path = reader.file(DATASET, EXAMS)
    return CASES.validate_json(path.read_bytes()) if path else []
