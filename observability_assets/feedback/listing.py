"""A tenant's incidents as every interface lists them."""

from collections.abc import Iterable
from datetime import datetime

from pydantic import BaseModel

from observability_assets.detection.wording import first_few
from observability_assets.feedback.standing import Conclusion, Standings
from observability_assets.incidents.incident import Incident
from observability_assets.investigation import bundle
from resources.lake.incident_files import InvestigationSummary, outcomes
from resources.lake.reader import Reader

WITHOUT_A_CAUSE = {
    "insufficient_data": "Too little telemetry",
    "waiting": "No answer yet",
    "later": "Not known by then",
    "unseen": "No telemetry",
}


class Listed(BaseModel, frozen=True):
    id: str
    start: datetime
    status: str
    # In words, which tell one that a person closed from one that is over.
    status_summary: str
    end: datetime | None
    last_seen: datetime
    origin: str
    components: list[str]
    alerts: int
    alert_names: list[str]
    # Its alerts and components, in a few words.
    title: str
    # A person's, if one has concluded.
    likeliest_cause: str | None
    # The cause, or why there is none.
    cause_summary: str
    conclusion: Conclusion | None
    acknowledged_by: str | None
    assignee: str | None


def listed(reader: Reader, incidents: Iterable[Incident], as_of: datetime | None = None) -> list[Listed]:
    """With `as_of`, without what was found or said later."""
    answered, standings, rows = outcomes(reader), Standings(reader, as_of), []
    for incident in incidents:
        found, standing = answered.get(incident.id) or _ranked(reader, incident), standings.of(incident)
        if (
            as_of
            and incident.until > as_of
            and (ranked := bundle.stored(reader, incident.id))
            and ranked.answer.end > as_of
        ):
            found = InvestigationSummary(evidence="", likeliest=None, verdict="later")
        conclusion = standing.conclusion_on(found.likeliest)
        cause = conclusion.component if conclusion else found.likeliest
        summary = cause or WITHOUT_A_CAUSE.get(found.verdict, "No cause found")
        rows.append(
            Listed(
                **vars(incident),
                status_summary=incident.status_summary,
                title=_title(incident),
                likeliest_cause=cause,
                cause_summary=f"Not {conclusion.proposed}" if conclusion and not cause else summary,
                conclusion=conclusion,
                acknowledged_by=standing.acknowledged_by,
                assignee=standing.assignee,
            )
        )
    return rows


def _title(incident: Incident) -> str:
    where = f" on {first_few(incident.components)}" if incident.components else ""
    return (first_few(incident.headline_alerts, 2) or "Signals") + where


def _ranked(reader: Reader, incident: Incident) -> InvestigationSummary:
    """The ranker's answer is in the bundle, so nobody waits for a model."""
    if evidence := bundle.stored(reader, incident.id):
        return InvestigationSummary(evidence="", likeliest=evidence.answer.likeliest, verdict=evidence.answer.verdict)
    return InvestigationSummary(evidence="", likeliest=None, verdict="waiting" if incident.evidence else "unseen")
