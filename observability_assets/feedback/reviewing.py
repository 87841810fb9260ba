"""Takes a person's verdict on a card."""

from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from observability_assets.feedback.lessons import Finding, lesson_from
from observability_assets.identity.directory import directory_of
from observability_assets.incidents import register
from observability_assets.investigation import bundle
from observability_assets.remediation import reviews
from observability_assets.remediation.card import Action, Card, Notes, Review, stored_card
from ontology.closed_lists import allowed
from ontology.vocabulary import RCA
from resources.config.clock import iso
from resources.config.errors import InputError
from resources.lake.scrubbing import scrub_column
from resources.lake.tenant import Tenant
from resources.telemetry.incident_trace import note_change

MAX_NOTE = 4000


@dataclass(frozen=True)
class ReviewRequest:
    action: Action
    by: str
    notes: Notes
    # The id of the card that the person read.
    card: str | None = None
    # For a correction.
    component: str | None = None
    reason: str | None = None
    known_at: datetime | None = None


def judge(tenant: Tenant, incident_id: str, request: ReviewRequest) -> Review:
    """It is added to the verdicts. All that is learnt from those is built afterwards."""
    incident, now = register.find(tenant, incident_id), datetime.now(UTC)
    card, evidence = stored_card(tenant, incident.id), bundle.stored(tenant, incident.id)
    if not card or not evidence:
        raise InputError(f"{incident.id} has no card yet; read it with `ontoscope card show`")
    _check(request, card)
    if not incident.start <= (known_at := request.known_at or max(now, incident.start)) <= max(now, incident.start):
        raise InputError(f"the verdict must be known between the incident's start, {iso(incident.start)}, and now")
    names = {name.casefold(): owner for name, owner in evidence.view.components.items()}
    listed = directory_of(tenant).listed(request.component) if request.component else None
    component = names.get(request.component.casefold(), listed and listed.name) if request.component else card.component
    if not component and request.action == "corrected":
        raise InputError("name the component as telemetry or the catalogue spells it")
    with tenant.undated.locked(reviews.DATASET):
        notes, lesson = _with_earlier(request, reviews.last_on(tenant, incident.id)), None
        if component and request.action != "rejected":
            reason = request.reason or (card.reason if component == card.component else None) or "unknown"
            steps = card.steps if request.action == "approved" else []
            lesson = lesson_from(tenant, incident, evidence, Finding(component, reason, notes, steps, known_at))
        about = {"incident": incident.id, "action": request.action, "card": card, "by": request.by, "lesson": lesson}
        reviews.append(tenant, verdict := Review.model_validate({**vars(notes), **about, "known_at": known_at}))
        cause = {"component": lesson.component, "reason": lesson.reason} if lesson else {}
        note_change(tenant, incident.id, f"card {request.action}", card=card.id, by=request.by, **cause)
    return verdict


def _check(request: ReviewRequest, card: Card) -> None:
    if request.card and request.card != card.id:
        raise InputError(
            f"the card is now {card.id}, not {request.card}; read it again, on its page or with `card show`"
        )
    if request.action == "approved" and card.plan and not request.card:
        raise InputError("this card has steps that can be run; read them, and approve with --card and its id")
    if request.reason and request.reason not in allowed(RCA.reason):
        raise InputError(f"the reason {request.reason!r} is not one of {', '.join(sorted(allowed(RCA.reason)))}")
    if any(not 0 < len(text.strip()) <= MAX_NOTE for texts in vars(request.notes).values() for text in texts):
        raise InputError(f"a note has from 1 to {MAX_NOTE:,} characters")


def _with_earlier(request: ReviewRequest, earlier: Review | None) -> Notes:
    """Notes add up, and one that is given again under another heading moves there."""
    new = {
        name: scrub_column(
            pl.Series([text.encode(errors="replace").decode() for text in texts], dtype=pl.String)
        ).to_list()
        for name, texts in vars(request.notes).items()
    }
    said = {text for texts in new.values() for text in texts}
    return Notes(
        **{name: [t for t in getattr(earlier, name, []) if t not in said] + texts for name, texts in new.items()}
    )
