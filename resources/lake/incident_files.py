"""What a sensor needs to know of a tenant's incidents."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from resources.lake.reader import Reader
from resources.lake.tenant import Tenant

REGISTER = "incidents"
INVESTIGATED = "investigated"
VERDICTS = "verdicts"


class Entry(BaseModel, frozen=True):
    id: str
    start: datetime
    status: Literal["open", "resolved"]
    # Changes when there is more to go on. Empty for an old incident with no telemetry.
    evidence: str = ""


class InvestigationSummary(BaseModel, frozen=True):
    """What an incident's last investigation went on, and what it found."""

    evidence: str
    likeliest: str | None


class _Verdict(BaseModel, frozen=True):
    incident: str


_VERDICTS = TypeAdapter(list[_Verdict])
_ENTRIES = TypeAdapter(list[Entry])
_OUTCOMES = TypeAdapter(dict[str, InvestigationSummary])


def entries(tenant: Reader) -> list[Entry]:
    path = tenant.file(REGISTER)
    return _ENTRIES.validate_json(path.read_bytes()) if path else []


def judged(tenant: Reader) -> set[str]:
    """The incidents on which somebody has given a verdict."""
    path = tenant.file(VERDICTS)
    return {each.incident for each in _VERDICTS.validate_json(path.read_bytes())} if path else set()


def outcomes(tenant: Reader) -> dict[str, InvestigationSummary]:
    path = tenant.file(INVESTIGATED)
    return _OUTCOMES.validate_json(path.read_bytes()) if path else {}


def record_outcome(tenant: Tenant, incident_id: str, outcome: InvestigationSummary) -> None:
    with tenant.undated.locked():
        known = outcomes(tenant) | {incident_id: outcome}
        tenant.undated.publish_text(INVESTIGATED, _OUTCOMES.dump_json(known).decode(), ".json", len(known))
