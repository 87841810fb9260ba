"""Takes what a person does to an incident, and adds it to the history."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from observability_assets.feedback import typed
from observability_assets.feedback.standing import standing_of
from observability_assets.incidents import history, register
from observability_assets.incidents.history import Action, HistoryEntry
from observability_assets.incidents.ids import unused_id
from observability_assets.incidents.incident import Incident, Member, incident_of
from resources.config.errors import InputError
from resources.lake.tenant import Tenant
from resources.telemetry.incident_trace import note_change


@dataclass(frozen=True)
class ActionRequest:
    action: Action
    by: str
    # The note, the assignee, the id of the incident to merge in, or the id of the entry to undo.
    text: str = ""
    # The names of the members to split off.
    members: Sequence[str] = ()
    # The standing's `assignment_id`, as the person read it.
    replaces: str | None = None


def act(tenant: Tenant, incident_id: str, request: ActionRequest) -> HistoryEntry:
    """The register shows a merge, split or closing once it is built again."""
    by = typed.name(request.by)
    with tenant.undated.locked(history.DATASET):
        incident, earlier = register.find(tenant, incident_id), history.entries(tenant)
        other, text = None, ""
        match request.action:
            case "assign":
                text = typed.name(request.text, "the name of the assignee")
                now = standing_of(tenant, incident)
                if request.replaces not in (None, now.assignment_id) and now.assignee not in (None, text):
                    raise InputError(f"it has been assigned to {now.assignee} since you read it")
            case "note":
                text = typed.note(request.text)
            case "merge" if (other := register.find(tenant, request.text.strip())) == incident:
                raise InputError(f"{request.text} is this incident already")
            case "split":
                other = _part(tenant, incident, request.members)
            case "close" if incident.status != "open":
                raise InputError("this incident is closed already")
            case "undo":
                _check_undo(tenant, incident, text := request.text)
                # It is then in the history of both incidents, as what it undoes is.
                for target in (each for each in earlier if each.id == text):
                    incident, other = target.incident, target.other
        about = {"id": str(len(earlier) + 1), "at": datetime.now(UTC), "by": by, "action": request.action}
        entry = HistoryEntry.model_validate({**about, "incident": incident, "other": other, "text": text})
        history.append(tenant, entry)
    note_change(tenant, incident.id, f"incident {request.action}", entry=entry.id, by=by)
    return entry


def separable(incident: Incident) -> list[Member]:
    """What it began with keeps its id, and so cannot be split off."""
    founder = incident.founders.get(incident.id)
    return [each for each in incident.members if founder and not founder.matches(each)]


def _part(tenant: Tenant, incident: Incident, names: Sequence[str]) -> Incident:
    offered = {each.name: each for each in separable(incident)}
    if not offered:
        raise InputError("this incident has only one alert or component, so it cannot be split")
    if not names or not offered.keys() >= set(names):
        raise InputError(f"choose what to split off, from {', '.join(map(repr, offered))}")
    part = incident_of((offered[name] for name in dict.fromkeys(names)), incident.stage)
    taken = {*history.acted_on(tenant), *(name for each in register.stored(tenant) for name in each.ids)}
    return part.with_ids([unused_id(part.id, taken)], {})


def _check_undo(tenant: Tenant, incident: Incident, name: str) -> None:
    events = {each.id: each for each in standing_of(tenant, incident).events}
    if name not in events:
        raise InputError(f"this incident's history has no entry {name!r}")
    if events[name].undone:
        raise InputError("that is undone already")
    if not events[name].can_undo:
        is_undo = events[name].action == "undo"
        raise InputError("an undo cannot be undone; do the thing again" if is_undo else "undo the later verdict first")
