"""A tenant's incidents. One keeps its id when late data moves its start or end."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import polars as pl
from pydantic import TypeAdapter

from observability_assets.incidents.finding import incidents_from
from observability_assets.incidents.incident import Incident
from observability_assets.rollups import rollups
from resources.config.clock import HOUR, LATEST, Window, minute_number
from resources.config.errors import InputError
from resources.lake.incident_files import REGISTER
from resources.lake.tenant import Tenant
from resources.telemetry.incident_trace import note_change, note_opening

INCIDENTS = TypeAdapter(list[Incident])
_COUNTS = {rollups.SPAN_MINUTES: "spans", rollups.LOG_MINUTES: "lines", rollups.METRIC_MINUTES: "samples"}
# An older incident is investigated unasked only if there is telemetry to go on.
RECENT = timedelta(days=1)


def stored(tenant: Tenant) -> list[Incident]:
    path = tenant.undated.file(REGISTER)
    return INCIDENTS.validate_json(path.read_bytes()) if path else []


def refresh(tenant: Tenant, heard: str = "") -> list[Incident]:
    """Bring the register up to date, from the first hour that has changed since the last time.

    `heard` is the traceparent of the webhook that brought the newest alerts.
    """
    store, stamp = tenant.home.store, tenant.undated.folder / ".incidents-refreshed"
    with tenant.undated.locked(REGISTER):
        began, known = store.now(), stored(tenant)
        since = _first_unsettled(tenant, known, float(store.read(stamp) or 0))
        redone = [each for each in known if each.start >= since]
        found = _with_lasting_ids(incidents_from(tenant, since), redone)
        incidents = [each for each in known if each.start < since]
        incidents += [each.model_copy(update={"evidence": _evidence(tenant, each)}) for each in found]
        # Before the register, which wakes a sensor that looks for each incident's trace.
        _audit(tenant, redone, incidents[len(known) - len(redone) :], heard)
        tenant.undated.publish_text(REGISTER, INCIDENTS.dump_json(incidents).decode(), ".json", len(incidents))
        store.write(stamp, str(began))
    return incidents


def find(tenant: Tenant, incident_id: str) -> Incident:
    for incident in refresh(tenant):
        if incident_id in (incident.id, *incident.merged):
            return incident
    raise InputError(f"there is no incident {incident_id!r}; `ontoscope incidents --tenant {tenant.name}` lists them")


def _audit(tenant: Tenant, before: Sequence[Incident], after: Sequence[Incident], heard: str) -> None:
    statuses = {each.id: each.status for each in before}
    for incident in after:
        if incident.id not in statuses:
            note_opening(tenant, incident.id, incident.origin, heard if incident.origin == "alert" else "")
        elif statuses[incident.id] != incident.status:
            note_change(tenant, incident.id, "incident reopened" if incident.status == "open" else "incident resolved")
        for absorbed in statuses.keys() & set(incident.merged):
            note_change(tenant, absorbed, "incident merged", into=incident.id)


def _first_unsettled(tenant: Tenant, known: Sequence[Incident], refreshed: float) -> datetime:
    """A time that no incident spans, and before which nothing can have changed."""
    settings, hours = tenant.home.settings_file, tenant.hours()
    times = tenant.home.store.changed_at([tenant.partition(hour).manifest_path for hour in hours])
    refreshed = 0 if settings.exists() and settings.stat().st_mtime >= refreshed else refreshed
    changed = [hour for hour, at in zip(hours, times, strict=True) if at and at >= refreshed]
    since = min([LATEST, *changed, *(each.start for each in known if each.status == "open")]) - HOUR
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
        ids = ids or [incident.id + "x" * (incident.id in taken)]
        taken.update(ids)
        yield incident.model_copy(update={"id": ids[0], "merged": ids[1:]})


def _evidence(tenant: Tenant, incident: Incident) -> str:
    reach = Window(incident.since - HOUR, incident.until)
    inside = pl.col("minute").is_between(minute_number(reach.start), minute_number(reach.end))
    events = [
        pl.scan_parquet(files, glob=False).filter(inside).select(pl.sum(count)).collect().item()
        for rollup, count in _COUNTS.items()
        if (files := tenant.files(rollup.name, reach.hours()))
    ]
    if not any(events) and incident.until < datetime.now(UTC) - RECENT:
        return ""
    changes = [path.name for path in tenant.files("changes", reach.hours())]
    about = [incident.since, incident.until, incident.alerts, incident.symptom, events, changes]
    return hashlib.sha256(str([*map(str, about)]).encode()).hexdigest()[:12]
