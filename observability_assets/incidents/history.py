"""All that people have done to a tenant's incidents, but for their verdicts. It is only ever added to."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from observability_assets.datasets.declaration import Input
from observability_assets.incidents.incident import Incident
from resources.lake.incident_files import VERDICTS
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant

DATASET = "incident_history"
HISTORY = Input(DATASET)
Action = Literal["acknowledge", "assign", "note", "merge", "split", "close", "undo"]


class HistoryEntry(BaseModel, frozen=True):
    id: str
    at: datetime
    by: str
    action: Action
    # As the person saw it. So the entry finds its incident again, whatever becomes of the register.
    incident: Incident
    # The one that was merged in, or split off.
    other: Incident | None = None
    # The note, the assignee, or the id of the entry or verdict that is undone.
    text: str = ""

    @property
    def incidents(self) -> list[Incident]:
        return [self.incident, *([self.other] if self.other else [])]


class _Verdict(BaseModel, frozen=True):
    incident: str
    seen: Incident | None = None


_ENTRIES, _VERDICTS = TypeAdapter(list[HistoryEntry]), TypeAdapter(list[_Verdict])


def entries(reader: Reader) -> list[HistoryEntry]:
    path = reader.file(DATASET)
    return _ENTRIES.validate_json(path.read_bytes()) if path else []


def undone(given: Sequence[HistoryEntry]) -> set[str]:
    return {each.text for each in given if each.action == "undo"}


def standing(given: Sequence[HistoryEntry]) -> list[HistoryEntry]:
    gone = undone(given)
    return [each for each in given if each.action != "undo" and each.id not in gone]


def acted_on(reader: Reader) -> dict[str, Incident | None]:
    """Each incident that anybody has touched, as they first saw it. An earlier release's verdicts do not say."""
    path = reader.file(VERDICTS)
    seen = [(each.id, each) for entry in entries(reader) for each in entry.incidents]
    judged = [(each.incident, each.seen) for each in _VERDICTS.validate_json(path.read_bytes())] if path else []
    found: dict[str, Incident | None] = {}
    for name, incident in (*seen, *judged):
        found[name] = found.get(name) or incident
    return found


def append(tenant: Tenant, entry: HistoryEntry) -> None:
    with tenant.undated.locked():
        given = [*entries(tenant), entry]
        tenant.undated.publish_text(DATASET, _ENTRIES.dump_json(given).decode(), ".json", len(given))
