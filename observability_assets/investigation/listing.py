"""A tenant's incidents as every interface lists them."""

from collections.abc import Iterable
from datetime import datetime

from pydantic import BaseModel

from observability_assets.incidents.incident import Incident
from observability_assets.investigation import bundle
from resources.lake.incident_files import outcomes
from resources.lake.reader import Reader


class Listed(BaseModel, frozen=True):
    id: str
    start: datetime
    status: str
    end: datetime | None
    last_seen: datetime
    origin: str
    components: list[str]
    alerts: int
    alert_names: list[str]
    likeliest_cause: str | None


def listed(reader: Reader, incidents: Iterable[Incident]) -> list[Listed]:
    answered = outcomes(reader)

    def likeliest(incident: Incident) -> str | None:
        if incident.id in answered:
            return answered[incident.id].likeliest
        # The ranker's answer is in the bundle, so nobody waits for a model.
        evidence = bundle.stored(reader, incident.id)
        return evidence.answer.likeliest if evidence else None

    return [Listed(**vars(each), likeliest_cause=likeliest(each)) for each in incidents]
