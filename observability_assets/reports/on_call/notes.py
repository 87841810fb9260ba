"""Adds the answer to each of an incident's pages in PagerDuty as a note, and another whenever it changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel, TypeAdapter

from observability_assets.datasets.declaration import Metadata
from observability_assets.feedback.standing import Standings
from observability_assets.identity.directory import directory_of
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.lake import pagerduty_incidents
from observability_assets.lake.pagerduty_incidents import Page
from observability_assets.reports.on_call.summary import Summary, clipped, summary_of
from observability_assets.reports.on_call.updating import make_all
from resources.config.on_call_settings import PagerDuty
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant
from resources.on_call import pagerduty

DATASET = "pagerduty_notes"
# It is read on a phone.
MAX_LINE = 600


class Noted(BaseModel, frozen=True):
    answer: str


@dataclass(frozen=True)
class Note:
    page: str
    incident: str
    answer: str
    content: str


_NOTED = TypeAdapter(dict[str, Noted])


def stored(reader: Reader) -> dict[str, Noted]:
    """By PagerDuty's id."""
    path = reader.file(DATASET)
    return _NOTED.validate_json(path.read_bytes()) if path else {}


def due(reader: Reader) -> list[Note]:
    if not (reader.settings.pagerduty and reader.settings.pagerduty.token_env):
        return []
    incidents, standings, noted, notes = register.stored(reader), Standings(reader), stored(reader), []
    for name, page in reversed(pagerduty_incidents.stored(reader).items()):
        incident = _incident_of(reader, page, incidents)
        summary = summary_of(reader, incident, standings.of(incident)) if incident else None
        if summary and noted.get(name) != Noted(answer=summary.answer):
            notes.append(Note(name, summary.incident.id, summary.answer, _content(reader.name, summary)))
    return notes


def update(tenant: Tenant) -> Metadata:
    if not (settings := tenant.settings.pagerduty):
        return {"outcome": "the tenant has no pagerduty section"}
    with tenant.undated.locked(DATASET):
        notes = due(tenant)
        make_all(partial(_add, tenant, settings, each) for each in notes)
    return {"notes added": len(notes)}


def _incident_of(reader: Reader, page: Page, incidents: Sequence[Incident]) -> Incident | None:
    """The one with its latest firing. Unrelated services may be paged under one title at the same time."""
    start = page.starts[-1]
    found = [
        (member, incident)
        for incident in incidents
        if page.title in incident.alert_names
        for member in incident.members
        if member.alert == page.title and member.start <= start <= member.last_start
    ]
    own = page.component and directory_of(reader).seen(page.component, "service").name
    fitting = [incident for member, incident in found if member.component == own]
    # The graph may have added a namespace to the component's name.
    fitting = fitting or [incident for member, incident in found if str(member.component).startswith(f"{own} (")]
    return fitting[0] if fitting else None


def _content(tenant: str, summary: Summary) -> str:
    lines = [_signature(tenant) + summary.headline, " · ".join(summary.facts)]
    lines += [summary.evidence[0], summary.period] if summary.evidence else []
    lines += [summary.other_step] if summary.other_step else [f"First step: {step}" for step in summary.steps[:1]]
    return "\n".join(filter(None, [*(clipped(" ".join(each.split()), MAX_LINE) for each in lines), summary.url]))


def _signature(tenant: str) -> str:
    return f"Ontoscope ({tenant}): "


def _add(tenant: Tenant, settings: PagerDuty, note: Note) -> None:
    # PagerDuty has no idempotency key, and may have taken this note although its reply was lost.
    ours = [each for each in pagerduty.notes_on(settings, note.page) if each.startswith(_signature(tenant.name))]
    if not ours or ours[-1].splitlines()[0] != note.content.splitlines()[0]:
        pagerduty.add_note(settings, note.page, note.content)
    known = pagerduty_incidents.stored(tenant)
    noted = {name: each for name, each in stored(tenant).items() if name in known}
    noted[note.page] = Noted(answer=note.answer)
    tenant.undated.publish_text(DATASET, _NOTED.dump_json(noted).decode(), ".json", len(noted))
    tenant.journal.incident_changed(note.incident, "noted in PagerDuty", page=note.page)
