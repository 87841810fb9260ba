"""Every verdict that a tenant's people have given, in order."""

from pydantic import TypeAdapter

from observability_assets.datasets.declaration import Input
from observability_assets.incidents.history import HISTORY, entries, undone
from observability_assets.incidents.incident import Incident
from observability_assets.remediation.card import Review
from resources.lake.incident_files import VERDICTS
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant

DATASET = VERDICTS
# The history says which were undone.
INPUTS = (Input(DATASET), HISTORY)
_REVIEWS = TypeAdapter(list[Review])


def given(reader: Reader) -> dict[str, Review]:
    """By their ids, and with those that were undone."""
    path = reader.file(DATASET)
    found = _REVIEWS.validate_json(path.read_bytes()) if path else []
    return {f"v{number}": each for number, each in enumerate(found, 1)}


def history(reader: Reader) -> list[Review]:
    gone = undone(entries(reader))
    return [each for name, each in given(reader).items() if name not in gone]


def standing(reader: Reader) -> list[Review]:
    """The conclusion on each incident. Two that were judged apart keep one each until they are judged as one."""
    log, last = entries(reader), dict[str, Review]()
    gone = undone(log)
    parted = {each.id for entry in log if entry.action == "merge" and entry.id in gone for each in entry.incidents}
    for review in history(reader):
        merged = [each for each in review.seen.merged if each not in parted] if review.seen else []
        for name in (review.incident, *merged):
            if name in last and review.replaces(last[name]):
                del last[name]
        last.setdefault(review.incident, review)
    return list(last.values())


def last_on(reader: Reader, incident: Incident) -> Review | None:
    return next((each for each in reversed(history(reader)) if each.incident in incident.ids), None)


def append(tenant: Tenant, verdict: Review) -> None:
    with tenant.undated.locked():
        every = [*given(tenant).values(), verdict]
        tenant.undated.publish_text(DATASET, _REVIEWS.dump_json(every).decode(), ".json", len(every))
