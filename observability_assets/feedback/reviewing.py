"""Takes a person's verdict on a card."""

from dataclasses import dataclass
from datetime import UTC, datetime

from observability_assets.feedback import typed
from observability_assets.feedback.lessons import Finding, lesson_from
from observability_assets.feedback.standing import Standing, added_up, standing_of
from observability_assets.identity.directory import directory_of
from observability_assets.identity.ownership import team_of
from observability_assets.incidents import history, register
from observability_assets.investigation import bundle
from observability_assets.remediation import reviews
from observability_assets.remediation.card import Action, Card, Notes, Review, stored_card
from ontology.closed_lists import allowed
from ontology.vocabulary import RCA
from resources.config.clock import iso
from resources.config.errors import InputError
from resources.lake.tenant import Tenant
from resources.telemetry.incident_trace import note_change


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
    explanation: str = ""
    # The standing's `conclusion_id`, as the person read it.
    replaces: str | None = None


def judge(tenant: Tenant, incident_id: str, request: ReviewRequest) -> Review:
    """It is added to the verdicts. All that is learnt from those is built afterwards."""
    incident, now = register.find(tenant, incident_id), datetime.now(UTC)
    card, evidence = stored_card(tenant, incident.id), bundle.stored(tenant, incident.id)
    if not card or not evidence:
        raise InputError(f"{incident.id} has no card yet; read it with `ontoscope card show`")
    _check(request, card)
    if not incident.start <= (known_at := request.known_at or max(now, incident.start)) <= max(now, incident.start):
        raise InputError(f"the verdict must be known between the incident's start, {iso(incident.start)}, and now")
    by, own = (
        typed.name(request.by),
        Notes(**{name: [*map(typed.note, each)] for name, each in vars(request.notes).items()}),
    )
    explanation = typed.note(request.explanation) if request.explanation.strip() else ""
    with tenant.undated.locked(history.DATASET):
        earlier = standing_of(tenant, incident)
        # What a correction leaves out stays as it is.
        before = earlier.conclusion if request.action == "corrected" and earlier.cause else None
        component = _spelt(tenant, evidence, request.component) if request.component else (before or card).component
        if not component and request.action == "corrected":
            raise InputError("no cause is named yet, so say what was at fault")
        named = None if request.action == "rejected" else component
        _check_seen(request, earlier, by, named)
        notes, lesson = added_up([earlier.notes_on(named or earlier.cause), own]), None
        if named:
            reason = request.reason or (before or card).reason or "unknown"
            steps = card.steps if request.action == "approved" else []
            lesson = lesson_from(tenant, incident, evidence, Finding(named, reason, notes, steps, known_at))
        about = {"incident": incident.id, "action": request.action, "card": card, "by": by, "known_at": known_at}
        owner = lesson and team_of(directory_of(tenant), lesson.component, incident.start)
        more = {"lesson": lesson, "owner": owner, "explanation": explanation, "own": own, "seen": incident}
        reviews.append(tenant, verdict := Review.model_validate({**vars(notes), **about, **more}))
        cause = {"component": lesson.component, "reason": lesson.reason} if lesson else {}
        note_change(tenant, incident.id, f"card {request.action}", card=card.id, by=by, **cause)
    return verdict


def _spelt(tenant: Tenant, evidence: bundle.Bundle, given: str) -> str:
    """As telemetry or the catalogue spells it. Anything else, such as an outside provider, stays as it was typed."""
    name = typed.name(given, "what was at fault")
    known = {spelling.casefold(): owner for spelling, owner in evidence.view.components.items()}
    listed = directory_of(tenant).listed(name)
    return known.get(name.casefold(), listed.name if listed else name)


def _check_seen(request: ReviewRequest, now: Standing, by: str, cause: str | None) -> None:
    """Nobody replaces a conclusion that they have not read. Sending one's own again replaces nothing."""
    if request.replaces in (None, now.conclusion_id) or not (said := now.conclusion):
        return
    if said.conflicts or (said.by, said.component) != (by, cause):
        raise InputError(f"the conclusion has changed since you read it, and is now: {said.headline.removesuffix('.')}")


def _check(request: ReviewRequest, card: Card) -> None:
    # Naming the cause oneself does not rest on the card.
    if request.card and request.card != card.id and not (request.action == "corrected" and request.component):
        cause = f"names {card.component}" if card.component else "names no cause"
        steps = f"has steps from {card.citation}" if card.steps else "has no steps"
        raise InputError(f"the card has changed since you read it: it now {cause}, and {steps}; read it again")
    if request.action != "corrected" and not (card.component or card.steps):
        raise InputError("the card has no cause and no steps to judge; correct it to name the cause yourself")
    if request.action == "approved" and card.plan and not request.card:
        raise InputError("this card has steps that can be run; read them, and approve with --card and its id")
    if request.reason and request.reason not in allowed(RCA.reason):
        raise InputError(f"the reason {request.reason!r} is not one of {', '.join(sorted(allowed(RCA.reason)))}")
