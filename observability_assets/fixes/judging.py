"""Takes a person's verdict on a card, and passes it on to the graph, the memory, the priors and the exam."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl
from pyoxigraph import Literal, Triple

from observability_assets.fixes import verdicts
from observability_assets.fixes.card import Action, Card, Notes, Verdict, stored_card
from observability_assets.fixes.lessons import Finding, lesson_from
from observability_assets.graph import delta
from observability_assets.graph.facts import About, component_iri, dated, describe, stated
from observability_assets.identity.directory import directory_of
from observability_assets.incidents import register
from observability_assets.investigation import bundle
from observability_assets.investigation.confirmed import Confirmed, replace_verdicts
from observability_assets.investigation.recall import own_id
from observability_assets.memory import shelves
from observability_assets.memory.widening import VERDICTS
from observability_assets.signals.signal import Component
from ontology.closed_lists import allowed
from ontology.iri import mint
from ontology.vocabulary import CORR, INCIDENT, RCA, RDF
from resources.clock import iso
from resources.errors import InputError
from resources.lake import Tenant
from resources.scrubbing import scrub_column
from resources.self_telemetry.incident_trace import note_change

LONGEST_NOTE = 4000


@dataclass(frozen=True)
class Ruling:
    action: Action
    by: str
    notes: Notes
    # The id of the card that the person read.
    card: str | None = None
    # For a correction.
    component: str | None = None
    reason: str | None = None
    known_at: datetime | None = None


def judge(tenant: Tenant, incident_id: str, ruling: Ruling) -> Verdict:
    """The priors and the knowledge index are built afterwards, by their jobs."""
    incident, now = register.find(tenant, incident_id), datetime.now(UTC)
    card, evidence = stored_card(tenant, incident.id), bundle.stored(tenant, incident.id)
    if not card or not evidence:
        raise InputError(f"{incident.id} has no card yet; read it with `ontoscope card show`")
    _check(ruling, card)
    if not incident.start <= (known_at := ruling.known_at or max(now, incident.start)) <= max(now, incident.start):
        raise InputError(f"the verdict must be known between the incident's start, {iso(incident.start)}, and now")
    names = {name.casefold(): owner for name, owner in evidence.view.components.items()}
    listed = directory_of(tenant).listed(ruling.component) if ruling.component else None
    component = names.get(ruling.component.casefold(), listed and listed.name) if ruling.component else card.component
    if not component and ruling.action == "corrected":
        raise InputError("name the component as telemetry or the catalogue spells it")
    with tenant.undated.locked(verdicts.DATASET):
        notes, lesson = _with_earlier(ruling, verdicts.last_on(tenant, incident.id)), None
        if component and ruling.action != "rejected":
            reason = ruling.reason or (card.reason if component == card.component else None) or "unknown"
            steps = card.steps if ruling.action == "approved" else []
            lesson = lesson_from(tenant, incident, evidence, Finding(component, reason, notes, steps, known_at))
        about = {"incident": incident.id, "action": ruling.action, "card": card, "by": ruling.by, "lesson": lesson}
        verdicts.append(tenant, verdict := Verdict.model_validate({**vars(notes), **about, "known_at": known_at}))
        cause = {"component": lesson.component, "reason": lesson.reason} if lesson else {}
        note_change(tenant, incident.id, f"card {ruling.action}", card=card.id, by=ruling.by, **cause)
        _pass_on(tenant)
    return verdict


def _check(ruling: Ruling, card: Card) -> None:
    if ruling.card and ruling.card != card.id:
        raise InputError(
            f"the card is now {card.id}, not {ruling.card}; read it again, on its page or with `card show`"
        )
    if ruling.action == "approved" and card.plan and not ruling.card:
        raise InputError("this card has steps that can be run; read them, and approve with --card and its id")
    if ruling.reason and ruling.reason not in allowed(RCA.reason):
        raise InputError(f"the reason {ruling.reason!r} is not one of {', '.join(sorted(allowed(RCA.reason)))}")
    if any(not 0 < len(text.strip()) <= LONGEST_NOTE for texts in vars(ruling.notes).values() for text in texts):
        raise InputError(f"a note has from 1 to {LONGEST_NOTE:,} characters")


def _with_earlier(ruling: Ruling, earlier: Verdict | None) -> Notes:
    """Notes add up, and one that is given again under another heading moves there."""
    new = {
        name: scrub_column(
            pl.Series([text.encode(errors="replace").decode() for text in texts], dtype=pl.String)
        ).to_list()
        for name, texts in vars(ruling.notes).items()
    }
    said = {text for texts in new.values() for text in texts}
    return Notes(
        **{name: [t for t in getattr(earlier, name, []) if t not in said] + texts for name, texts in new.items()}
    )


def _pass_on(tenant: Tenant) -> None:
    lessons = [(each.incident, each.lesson) for each in verdicts.standing(tenant) if each.lesson]
    texts = [shelves.Text(source_id=own_id(name), text=lesson.account) for name, lesson in lessons]
    shelves.put(tenant, shelves.Shelf(origin=shelves.OWN, texts=texts))
    replace_verdicts(
        tenant,
        [
            Confirmed(question=each.question, component=each.component, reason=each.reason, incident=name)
            for name, each in lessons
        ],
    )
    with tenant.undated.locked():
        inputs = [path] if (path := tenant.undated.file(verdicts.DATASET)) else []
        delta.write(VERDICTS, tenant.undated, _facts(tenant, verdicts.standing(tenant)), inputs)
        delta.judge(VERDICTS, tenant, tenant.undated)
        try:
            delta.load(VERDICTS, tenant, tenant.undated)
        except delta.Refused as refusal:
            raise InputError(f"the verdict is recorded, but is not in the graph: {refusal}") from None


def _facts(tenant: Tenant, given: Sequence[Verdict]) -> Iterator[Triple]:
    directory = directory_of(tenant)
    for verdict, lesson in ((each, each.lesson) for each in given if each.lesson):
        iri, mode = mint(tenant.name, "incident", verdict.incident), mint(tenant.name, "failure-mode", lesson.reason)
        cause = Component(lesson.component, lesson.service)
        about: About = {
            INCIDENT.title: f"{lesson.component}: {lesson.reason}",
            INCIDENT.verdict: verdict.action,
            INCIDENT.failureMode: mode,
            CORR.component: component_iri(directory, cause),
        }
        yield from describe(directory, cause)
        yield from stated(mode, {RDF.type: RCA.FailureMode, RCA.reason: lesson.reason})
        yield from dated(iri, INCIDENT.Incident, lesson.start, verdict.known_at, about)
        texts = {
            INCIDENT.alertRule: lesson.alert_rules,
            INCIDENT.worked: verdict.worked,
            INCIDENT.disproved: verdict.disproved,
        }
        yield from (Triple(iri, predicate, Literal(text)) for predicate, each in texts.items() for text in each)
