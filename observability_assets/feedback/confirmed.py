"""Incidents whose cause a person has confirmed."""

from collections.abc import Sequence

from pydantic import BaseModel, TypeAdapter

from observability_assets.ranking.window import Question
from resources.lake.tenant import Tenant
from resources.telemetry import audit

DATASET = "confirmed"


class Confirmed(BaseModel, frozen=True):
    question: Question
    # The service, pod or node at fault.
    component: str
    reason: str | None = None
    # Set if it comes from the verdict on an incident's card.
    incident: str | None = None


_CONFIRMED = TypeAdapter(list[Confirmed])


def confirmed(tenant: Tenant) -> list[Confirmed]:
    path = tenant.undated.file(DATASET)
    return _CONFIRMED.validate_json(path.read_bytes()) if path else []


def confirm(tenant: Tenant, new: Sequence[Confirmed]) -> None:
    """Confirming a window again corrects it."""
    with tenant.undated.locked():
        _store(tenant, [*confirmed(tenant), *new])
    for each in new:
        audit.note(tenant, "cause confirmed", str(each.question.comparison.window), component=each.component)


def replace_verdicts(tenant: Tenant, standing: Sequence[Confirmed]) -> None:
    """A verdict that has been taken back teaches nothing any more."""
    with tenant.undated.locked():
        _store(tenant, [*(each for each in confirmed(tenant) if not each.incident), *standing])


def _store(tenant: Tenant, given: Sequence[Confirmed]) -> None:
    by_window = {each.question.comparison.window: each for each in given}
    ordered = sorted(by_window.values(), key=lambda each: each.question.comparison.window.start)
    tenant.undated.publish_text(DATASET, _CONFIRMED.dump_json(ordered).decode(), ".json", len(ordered))
