"""The incidents of one component, as they stood at a time."""

from collections.abc import Collection
from datetime import datetime

from observability_assets.feedback.listing import Listed, listed
from observability_assets.identity.directory import directory_of
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident, components_of
from resources.lake.reader import Reader


def incidents_on(reader: Reader, names: Collection[str], as_of: datetime | None) -> list[Listed]:
    """Those that showed on one of these names, or are put down to one. The newest come first."""
    directory, found = directory_of(reader), register.stored(reader)[::-1]
    if as_of:
        found = [_as_it_stood(each, as_of) for each in found if each.start <= as_of]
    return [
        each
        for each in listed(reader, found, as_of)
        if any(
            name in names or directory.seen(name, "service").name in names
            for name in filter(None, [each.likeliest_cause, *each.components])
        )
    ]


def _as_it_stood(incident: Incident, as_of: datetime) -> Incident:
    if incident.end and incident.end <= as_of:
        return incident
    stood: dict[str, object] = {"status": "open", "end": None, "last_seen": min(incident.last_seen, as_of)}
    if begun := [each for each in incident.members if each.start <= as_of]:
        stood |= {
            "components": components_of(begun),
            "alert_names": list(dict.fromkeys(each.alert for each in begun if each.alert)),
            # Of an alert that fired again later, only the first firing is known to be earlier.
            "alerts": sum(each.firings if each.last_start <= as_of else 1 for each in begun if each.alert),
        }
    return incident.model_copy(update=stood)
