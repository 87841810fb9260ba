"""The questions that people have asked about a tenant's incidents, with their answers. It is only ever added to."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from observability_assets.incidents.incident import Incident
from observability_assets.investigation.evidence.view import Source
from observability_assets.ranking.answer import Evidence
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant

DATASET = "incident_questions"
Kind = Literal["rows", "first", "none", "unknown"]


class Citation(BaseModel, frozen=True):
    # Its key in the evidence bundle.
    key: str
    source: Source
    text: str
    # A copy, since the bundle is replaced when the incident is investigated again.
    evidence: Evidence


class CheckedAnswer(BaseModel, frozen=True):
    """Code wrote all of it."""

    kind: Kind
    text: str
    citations: list[Citation]


class Exchange(BaseModel, frozen=True):
    id: str
    at: datetime
    by: str
    incident: str
    question: str
    answer: CheckedAnswer
    # The end of the evidence that it was answered from, and a hash of that evidence.
    as_of: datetime
    evidence_hash: str
    model: str
    trace_id: str


_EXCHANGES = TypeAdapter(list[Exchange])


def exchanges(reader: Reader) -> list[Exchange]:
    path = reader.file(DATASET)
    return _EXCHANGES.validate_json(path.read_bytes()) if path else []


def about(reader: Reader, incident: Incident) -> list[Exchange]:
    """Oldest first, with those of the incidents that were merged into it."""
    return [each for each in exchanges(reader) if each.incident in incident.ids]


def append(tenant: Tenant, exchange: Exchange) -> None:
    with tenant.undated.locked():
        given = [*exchanges(tenant), exchange]
        tenant.undated.publish_text(DATASET, _EXCHANGES.dump_json(given).decode(), ".json", len(given))
