"""Incidents whose cause a person has confirmed."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from pydantic import BaseModel, TypeAdapter

from observability_assets.ranking.window import Question, examine
from resources.config.clock import EPOCH
from resources.config.errors import InputError
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant

# What `ontoscope confirm` was told, under its stored name, and all the causes that are confirmed.
CONFIRMATIONS, STORED, DATASET = "confirmations", "confirmed", "confirmed_causes"


class Confirmed(BaseModel, frozen=True):
    question: Question
    # The service, pod or node at fault, and which of those it is.
    component: str
    level: str = "service"
    reason: str | None = None
    # Set if it comes from the verdict on an incident's card.
    incident: str | None = None
    # An earlier release did not record it.
    known_at: datetime | None = None
    worked: list[str] = []


_CONFIRMED = TypeAdapter(list[Confirmed])


def confirmed(reader: Reader) -> list[Confirmed]:
    return _read(reader, DATASET)


def checked(reader: Reader, question: Question, component: str, remembered: Mapping[str, str] = {}) -> Confirmed:
    """`remembered` has the level of components whose telemetry may have expired."""
    levels = {**remembered, **{each.name: each.level for each in examine(reader, question).telemetry.components}}
    if component not in levels:
        window = question.comparison.window
        raise InputError(f"no component {component!r} has telemetry from {window}; check its spelling")
    return Confirmed(question=question, component=component, level=levels[component])


def confirm(tenant: Tenant, new: Sequence[Confirmed]) -> None:
    """Confirming a window again corrects it."""
    with tenant.undated.locked():
        given = [*_read(tenant, STORED), *(each.model_copy(update={"known_at": datetime.now(UTC)}) for each in new)]
        tenant.undated.publish_text(STORED, _CONFIRMED.dump_json(given).decode(), ".json", len(given))
    for each in new:
        tenant.journal.note("cause confirmed", str(each.question.comparison.window), component=each.component)


def standing(reader: Reader) -> list[Confirmed]:
    """The last on each window. An earlier release copied verdicts in among them."""
    return latest_by_window(each for each in _read(reader, STORED) if not each.incident)


def latest_by_window(given: Iterable[Confirmed]) -> list[Confirmed]:
    by_window = {
        each.question.comparison.window: each for each in sorted(given, key=lambda each: each.known_at or EPOCH)
    }
    return sorted(by_window.values(), key=lambda each: each.question.comparison.window.start)


def _read(reader: Reader, dataset: str) -> list[Confirmed]:
    path = reader.file(dataset)
    return _CONFIRMED.validate_json(path.read_bytes()) if path else []
