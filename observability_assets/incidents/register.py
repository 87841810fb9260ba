"""A tenant's incidents: those that the rules find, as people have regrouped them."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

import polars as pl
from pydantic import TypeAdapter

from observability_assets.datasets.formats import Json
from observability_assets.datasets.inputs import Inputs
from observability_assets.incidents import history
from observability_assets.incidents.finding import COUNTED, incidents_from
from observability_assets.incidents.ids import with_lasting_ids
from observability_assets.incidents.incident import Incident
from observability_assets.incidents.regrouping import regrouped
from observability_assets.kubernetes import hourly as findings
from resources.config.clock import HOUR, LATEST, Window, minute_number
from resources.config.errors import InputError
from resources.lake.incident_files import REGISTER
from resources.lake.reader import Reader

FOUND = "incidents_found"
INCIDENTS = TypeAdapter(list[Incident])
# An older incident is investigated unasked only if there is telemetry to go on.
RECENT = timedelta(days=1)


def stored(reader: Reader) -> list[Incident]:
    path = reader.file(REGISTER)
    return INCIDENTS.validate_json(path.read_bytes()) if path else []


def by_the_rules(reader: Reader) -> list[Incident]:
    """Without people's merges, splits and closings. An earlier release had none."""
    path = reader.file(FOUND)
    return INCIDENTS.validate_json(path.read_bytes()) if path else stored(reader)


def build(inputs: Inputs) -> list[Incident]:
    """The rules are run again from the first hour that has changed since the last build."""
    before, known, acted_on = stored(inputs), by_the_rules(inputs), history.acted_on(inputs)
    since = _first_unsettled(inputs, known)
    redone = [each for each in known if each.start >= since]
    new = with_lasting_ids(incidents_from(inputs, since, inputs.run.now), redone, acted_on)
    found = [*(each for each in known if each.start < since), *(_with_evidence(inputs, each) for each in new)]
    inputs.write(FOUND, Json(list[Incident]), found)
    weighed = {(each.since, each.until, each.alerts, each.evidence) for each in found}
    after = [
        each if (each.since, each.until, each.alerts, each.evidence) in weighed else _with_evidence(inputs, each)
        for each in regrouped(found, history.entries(inputs), _last_known(acted_on, before))
    ]
    # Before the register is stored, which wakes a sensor that looks for each incident's trace.
    _audit(inputs, before, after)
    return after


def find(reader: Reader, incident_id: str) -> Incident:
    for incident in stored(reader):
        if incident_id in incident.ids:
            return incident
    raise InputError(f"there is no incident {incident_id!r}; `ontoscope incidents --tenant {reader.name}` lists them")


def _last_known(acted_on: Mapping[str, Incident | None], before: Sequence[Incident]) -> dict[str, Incident]:
    """One that has others in it would bring them back too, so then it is taken as somebody first saw it."""
    listed = {name: each for each in before for name in each.ids}
    alone = {name: each for name, each in listed.items() if not each.merged}
    known = {name: last for name, seen in acted_on.items() if (last := alone.get(name) or seen or listed.get(name))}
    aliases = {each: known[name] for name in known if name in listed for each in listed[name].ids}
    return known | {name: aliases[name] for name in sorted(aliases.keys() - known.keys())}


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


def _with_evidence(reader: Reader, incident: Incident) -> Incident:
    return incident.model_copy(update={"evidence": _evidence(reader, incident)})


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
