"""What a sensor needs to know of a tenant's incidents."""

from datetime import UTC, datetime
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
    # An earlier release recorded neither.
    verdict: str = ""
    first_answered: datetime | None = None


_ENTRIES = TypeAdapter(list[Entry])
_OUTCOMES = TypeAdapter(dict[str, InvestigationSummary])


def entries(tenant: Reader) -> list[Entry]:
    path = tenant.file(REGISTER)
    return _ENTRIES.validate_json(path.read_bytes()) if path else []


def outcomes(tenant: Reader) -> dict[str, InvestigationSummary]:
    path = tenant.file(INVESTIGATED)
    return _OUTCOMES.validate_json(path.read_bytes()) if path else {}


def record_outcome(tenant: Tenant, incident_id: str, outcome: InvestigationSummary) -> None:
    with tenant.undated.locked():
        known = outcomes(tenant)
        first = known[incident_id].first_answered if incident_id in known else datetime.now(UTC)
        known[incident_id] = outcome.model_copy(update={"first_answered": first})
        tenant.undated.publish_text(INVESTIGATED, _OUTCOMES.dump_json(known).decode(), ".json", len(known))
