"""A tenant's incidents. One keeps its id when late data moves its start or end."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import polars as pl
from pydantic import TypeAdapter

from observability_assets.datasets.inputs import Inputs
from observability_assets.incidents.finding import COUNTED, incidents_from
from observability_assets.incidents.incident import Incident
from observability_assets.kubernetes import hourly as findings
from resources.config.clock import HOUR, LATEST, Window, minute_number
from resources.config.errors import InputError
from resources.lake.incident_files import REGISTER, judged
from resources.lake.reader import Reader

INCIDENTS = TypeAdapter(list[Incident])
# An older incident is investigated unasked only if there is telemetry to go on.
RECENT = timedelta(days=1)


def stored(reader: Reader) -> list[Incident]:
    path = reader.file(REGISTER)
    return INCIDENTS.validate_json(path.read_bytes()) if path else []


def build(inputs: Inputs) -> list[Incident]:
    """The register, redone from the first hour that has changed since its last build."""
    known = stored(inputs)
    since = _first_unsettled(inputs, known)
    redone = [each for each in known if each.start >= since]
    found = [
        each.model_copy(update={"evidence": _evidence(inputs, each)})
        for each in _with_lasting_ids(incidents_from(inputs, since, inputs.run.now), redone)
    ]
    found = sorted([*found, *_still_judged(inputs, redone, found)], key=lambda each: each.start)
    # Before the register is stored, which wakes a sensor that looks for each incident's trace.
    _audit(inputs, redone, found)
    return [*(each for each in known if each.start < since), *found]


def find(reader: Reader, incident_id: str) -> Incident:
    for incident in stored(reader):
        if incident_id in (incident.id, *incident.merged):
            return incident
    raise InputError(f"there is no incident {incident_id!r}; `ontoscope incidents --tenant {reader.name}` lists them")


def _still_judged(reader: Reader, before: Sequence[Incident], after: Sequence[Incident]) -> list[Incident]:
    """A verdict keeps its incident, although a mute or a stricter rule would no longer open it."""
    lost = judged(reader) - {name for each in after for name in (each.id, *each.merged)}
    return [
        each.model_copy(update={"status": "resolved", "end": each.end or each.last_seen})
        for each in before
        if each.id in lost
    ]


def _audit(inputs: Inputs, before: Sequence[Incident], after: Sequence[Incident]) -> None:
    statuses = {each.id: each.status for each in before}
    for incident in after:
        if incident.id not in statuses:
            inputs.journal.incident_opened(
                incident.id, incident.origin, inputs.run.cause if incident.origin == "alert" else ""
            )
        elif statuses[incident.id] != incident.status:
            inputs.journal.incident_changed(
                incident.id, "incident reopened" if incident.status == "open" else "incident resolved"
            )
        for absorbed in statuses.keys() & set(incident.merged):
            inputs.journal.incident_changed(absorbed, "incident merged", into=incident.id)


def _first_unsettled(inputs: Inputs, known: Sequence[Incident]) -> datetime:
    """A time that no incident spans, and before which nothing can have changed."""
    hours, changed = inputs.hours(), inputs.changed_hours
    # An alert that a maintenance window kept out may still be firing when it ends.
    lately = (each.start for each in inputs.settings.maintenance if inputs.run.now - RECENT < each.end < inputs.run.now)
    since = min([LATEST, *changed, *lately, *(each.start for each in known if each.status == "open")]) - HOUR
    for incident in reversed(known):
        if incident.last_seen + HOUR >= since:
            since = min(since, incident.start)
    # The hours of an incident that has outlived them cannot be read again.
    outlived = [each.start for each in known if hours and each.last_seen < hours[0] and each.status == "resolved"]
    return max([since, *(start + timedelta.resolution for start in outlived)]) if hours else LATEST


def _with_lasting_ids(found: Sequence[Incident], known: Sequence[Incident]) -> Iterator[Incident]:
    """An incident takes the id of the first known one that it overlaps in time and place."""
    by_name, taken = defaultdict(list), set[str]()
    for old in known:
        for name in old.components or old.alert_names:
            by_name[name].append(old)
    starts = {(name, each.start): each for each in found for name in each.components or each.alert_names}
    for incident in found:
        same = {
            old.id: old
            for name in incident.components or incident.alert_names
            for old in by_name[name]
            # One that still begins where it did is still itself.
            if old.id not in taken and starts.get((name, old.start), incident) is incident
            if old.start <= incident.last_seen and incident.start <= old.last_seen
        }
        ids = [name for old in sorted(same.values(), key=lambda old: old.start) for name in (old.id, *old.merged)]
        ids = ids or [f"{incident.id}x" if incident.id in taken else incident.id]
        taken.update(ids)
        yield incident.model_copy(update={"id": ids[0], "merged": ids[1:]})


def _evidence(reader: Reader, incident: Incident) -> str:
    reach = Window(incident.since - HOUR, incident.until)
    inside = pl.col("minute").is_between(minute_number(reach.start), minute_number(reach.end))
    events = [
        pl.scan_parquet(files, glob=False).filter(inside).select(pl.sum(count)).collect().item()
        for rollup, count in COUNTED.items()
        if (files := reader.files(rollup, reach.hours()))
    ]
    if found := reader.files(findings.DATASET, reach.hours()):
        held = pl.col("detected_at").is_between(incident.since, incident.until)
        events += filter(None, [pl.scan_parquet(found, glob=False).filter(held).select(pl.len()).collect().item()])
    if not any(events) and incident.until < datetime.now(UTC) - RECENT:
        return ""
    changes = [path.name for path in reader.files("changes", reach.hours())]
    about = [incident.since, incident.until, incident.alerts, incident.symptom, events, changes]
    return hashlib.sha256(str([*map(str, about)]).encode()).hexdigest()[:12]
