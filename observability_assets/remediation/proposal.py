"""Makes the card for an answer. Its steps are copied from a cited source, and no model has a part in them."""

from collections.abc import Sequence

from observability_assets.datasets.inputs import Inputs
from observability_assets.identity.directory import directory_of
from observability_assets.identity.ownership import team_of
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.investigation import live
from observability_assets.investigation.recall import alerts_behind
from observability_assets.knowledge.query import Hit
from observability_assets.ranking.answer import Answer
from observability_assets.remediation import reviews
from observability_assets.remediation.card import Card, Review
from observability_assets.remediation.plan import plan_for
from resources.config.errors import InputError
from resources.lake.reader import Reader

EVIDENCE_SHOWN = 5
PRODUCTION = "production"


def build(inputs: Inputs) -> Card:
    return propose(inputs, live.required(inputs), register.find(inputs, inputs.incident_id))


def propose(reader: Reader, answer: Answer, incident: Incident | None) -> Card:
    card, values = Card(incident=incident.id if incident else None, as_of=answer.end), dict[str, str]()
    for cause in answer.causes[:1] if answer.likeliest else []:
        evidence = [answer.evidence[key].summary for key in cause.evidence[:EVIDENCE_SHOWN]]
        about = {"component": cause.owner, "reason": cause.reason, "probability": cause.probability}
        team = team_of(directory_of(reader), cause.service or cause.component, answer.end)
        card = card.model_copy(update={**about, "evidence": evidence, "owner": team, "scope": cause.scope})
        values = {"component": cause.component} | ({"service": cause.service} if cause.service else {})
        values |= {f"scope.{key}": value for key, value in cause.scope.items()}
    if incident and incident.components:
        affected = incident.components[0]
        team = team_of(directory_of(reader), affected, answer.end) or _labelled_team(reader, answer, incident, affected)
        card = card.model_copy(update={"affected": affected, "affected_owner": team})
    past = reviews.history(reader)
    fitting = [hit for hit in answer.similar if _fits(hit, card)]
    if not fitting and answer.likeliest and (finding := answer.finding_of(answer.causes[0])) and finding.steps:
        return card.model_copy(
            update={"steps": finding.steps, "citation": f"the finding on {finding.subject.partition(' of ')[2]}"}
        )
    if not fitting:
        return card.model_copy(update={"note": "nothing in the memory is known to fit"})
    source = min(
        fitting,
        key=lambda hit: (bool(_rejection(hit, card, past)), not hit.runbook, not _is_verified(reader, hit, answer)),
    )
    if (rejection := _rejection(source, card, past)) and not (incident and rejection.incident in incident.ids):
        card = card.model_copy(update={"note": f"these steps were rejected for the incident {rejection.incident}"})
    avoid = list(dict.fromkeys(step for hit in fitting for step in hit.avoid))
    told = {"source": source.source_id, "origin": source.origin, "citation": source.citation, "steps": source.fix}
    card = card.model_copy(
        update={**told, "avoid": avoid, "verified_in_production": _is_verified(reader, source, answer)}
    )
    if not source.runbook:
        return card
    alerts = alerts_behind(reader, answer, incident)
    # The labels of one alert, since those of two may be of different pods.
    for alert in sorted(alerts, key=lambda each: each.name not in source.alert_rule)[:1]:
        values |= {f"labels.{name}": value for name, value in alert.labels.items()}
    try:
        plan = plan_for(source.runbook, values | ({"incident": incident.id} if incident else {}))
    except InputError as error:
        return card.model_copy(update={"note": f"{source.name} cannot be run: {error}"})
    return card.model_copy(update={"plan": plan, "steps": plan.described()})


def _labelled_team(reader: Reader, answer: Answer, incident: Incident, component: str) -> str | None:
    """A component that is not in the catalogue often has its team in its alerts, which are routed by it."""
    own = (each for each in alerts_behind(reader, answer, incident) if each.owner == component)
    return next(filter(None, (each.labels.get("team") for each in own)), None)


def _fits(hit: Hit, card: Card) -> bool:
    """Similar text only makes a source related. Its steps are proposed only if it names this alert or cause."""
    if not (hit.fix or hit.runbook) or not hit.matches:
        return False
    if not card.component:
        return "alert_rule" in hit.matches and hit.source_type == "runbook"
    services = {name.casefold() for name in hit.service}
    same_place = not services or card.component.casefold() in services
    same_trouble = card.reason in hit.category if hit.category else "alert_rule" in hit.matches
    return same_place and same_trouble and (not hit.alert_rule or "alert_rule" in hit.matches or bool(services))


def _rejection(hit: Hit, card: Card, past: Sequence[Review]) -> Review | None:
    """The last verdict on that source for that trouble, if it turned it down."""
    same = (hit.source_id, card.component, card.reason)
    said = [each for each in past if (each.card.source, each.card.component, each.card.reason) == same]
    # A document of the same name from another folder is not this one.
    said = [each for each in said if not hit.folder or each.card.origin in (None, hit.origin)]
    return said[-1] if said and said[-1].action == "rejected" else None


def _is_verified(reader: Reader, hit: Hit, answer: Answer) -> bool:
    """It says so, or somebody approved it there and recorded that it worked."""
    if hit.mitigation_status == "verified" and PRODUCTION in (hit.environment or [PRODUCTION]):
        return True
    return any(
        (each.action, each.card.source, each.lesson.environment) == ("approved", hit.source_id, PRODUCTION)
        and (each.card.plan.runbook == hit.runbook if each.card.plan else each.card.steps == hit.fix)
        for each in reviews.standing(reader)
        if each.lesson and each.worked and each.known_at <= answer.end
    )
