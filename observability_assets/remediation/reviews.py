"""Every verdict that a tenant's people have given, in order."""

from collections.abc import Mapping, Sequence

from pydantic import TypeAdapter

from observability_assets.datasets.declaration import Input
from observability_assets.incidents.history import HISTORY, HistoryEntry, entries, undone
from observability_assets.incidents.incident import Incident
from observability_assets.remediation.card import Review
from resources.config.clock import EPOCH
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
    return list(prevailing(given(reader), entries(reader)).values())


def prevailing(verdicts: Mapping[str, Review], log: Sequence[HistoryEntry]) -> dict[str, Review]:
    """Each incident's conclusion, by its own id. Two that were judged apart keep one each until judged as one."""
    gone, last = undone(log), dict[str, str]()
    merges = {each.id: each.incidents for each in log if each.action == "merge"}
    parted_at = {each.id: entry.at for entry in log if entry.action == "undo" for each in merges.get(entry.text, ())}
    for key, review in ((key, each) for key, each in verdicts.items() if key not in gone):
        merged = review.seen.merged if review.seen else []
        for name in (review.incident, *(each for each in merged if parted_at.get(each, EPOCH) < review.known_at)):
            if name in last and review.replaces(verdicts[last[name]]):
                del last[name]
        last.setdefault(review.incident, key)
    return {key: verdicts[key] for key in last.values()}


def last_on(reader: Reader, incident: Incident) -> Review | None:
    return next((each for each in reversed(history(reader)) if each.incident in incident.ids), None)


def append(tenant: Tenant, verdict: Review) -> None:
    with tenant.undated.locked():
        every = [*given(tenant).values(), verdict]
        tenant.undated.publish_text(DATASET, _REVIEWS.dump_json(every).decode(), ".json", len(every))
