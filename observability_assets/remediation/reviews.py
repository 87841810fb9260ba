"""Every verdict that a tenant's people have given, in order."""

from pydantic import TypeAdapter

from observability_assets.remediation.card import Review
from resources.lake.incident_files import VERDICTS
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant

DATASET = VERDICTS
_REVIEWS = TypeAdapter(list[Review])


def history(tenant: Reader) -> list[Review]:
    path = tenant.file(DATASET)
    return _REVIEWS.validate_json(path.read_bytes()) if path else []


def standing(tenant: Reader) -> list[Review]:
    """The last on each incident."""
    return list({each.incident: each for each in history(tenant)}.values())


def last_on(tenant: Reader, incident_id: str) -> Review | None:
    return next((each for each in standing(tenant) if each.incident == incident_id), None)


def append(tenant: Tenant, verdict: Review) -> None:
    with tenant.undated.locked():
        given = [*history(tenant), verdict]
        tenant.undated.publish_text(DATASET, _REVIEWS.dump_json(given).decode(), ".json", len(given))
