"""A tenant's incidents as every interface lists them."""

from collections.abc import Iterable
from datetime import datetime

from pydantic import BaseModel

from observability_assets.incidents.incident import Incident
from resources.lake.incident_files import outcomes
from resources.lake.tenant import Tenant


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


def listed(tenant: Tenant, incidents: Iterable[Incident]) -> list[Listed]:
    causes = {name: outcome.likeliest for name, outcome in outcomes(tenant).items()}
    return [Listed(**vars(each), likeliest_cause=causes.get(each.id)) for each in incidents]
