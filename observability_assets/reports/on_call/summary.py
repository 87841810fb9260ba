"""An incident in a few lines, with a person's conclusion in place of the investigation's."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.versions import hashed
from observability_assets.detection.wording import chance
from observability_assets.feedback.standing import STANDING, Standing
from observability_assets.incidents.incident import Incident
from observability_assets.remediation.card import Card
from observability_assets.reports import report
from observability_assets.reports.links import incident_url
from resources.lake.incident_files import REGISTER
from resources.lake.partition import incident_place
from resources.lake.reader import Reader

# What a summary is made from.
SUMMARY_INPUTS = (Input(report.DATASET), Input(REGISTER), *STANDING)
# An incident that nothing has happened to for longer is not looked at.
FOLLOWED = timedelta(days=30)


@dataclass(frozen=True)
class Summary:
    incident: Incident
    card: Card
    url: str | None
    # It changes with the cause, the reason or a person's word, and not with the chance or the evidence.
    answer: str
    headline: str
    facts: list[str]
    evidence: list[str]
    steps: list[str]
    is_concluded: bool
    may_approve: bool


def is_followed(incident: Incident, standing: Standing, now: datetime) -> bool:
    last = max([incident.last_seen, *(each.at for each in standing.events)])
    return incident.status == "open" or last > now - FOLLOWED


def summary_of(reader: Reader, incident: Incident, standing: Standing) -> Summary | None:
    """None until it has been investigated."""
    if not (path := reader.file(report.DATASET, incident_place(incident.id))):
        return None
    outcome, sentence, card = _gist(path)
    said = standing.conclusion_on(card.component)
    verdict = standing.verdict if standing.verdict and standing.verdict.card.id == card.id else None
    # What the card says is about its own cause.
    holds = not said or (said.component, said.reason) == (card.component, card.reason)
    facts = {
        "Chance": chance(card.probability) if card.probability is not None and not said else None,
        "Owner": card.owner if not said or said.component == card.component else None,
        "Acknowledged by": standing.acknowledged_by,
        "Assigned to": standing.assignee,
        "Steps": f"{verdict.action} by {verdict.by}" if verdict and not said else None,
    }
    headline = " ".join((f"{said.headline} {said.explanation}" if said else sentence).split())
    return Summary(
        incident=incident,
        card=card,
        url=incident_url(reader, incident.id),
        answer=hashed(headline) if said else hashed(outcome, card.component, card.reason),
        headline=headline,
        facts=[f"{name}: {value}" for name, value in facts.items() if value],
        evidence=card.evidence[:3] if holds else [],
        steps=card.steps if holds and (not verdict or verdict.action == "approved") else [],
        is_concluded=said is not None,
        may_approve=bool(card.component or card.steps) and not said and not verdict,
    )


@lru_cache(maxsize=1024)
def _gist(path: Path) -> tuple[str, str, Card]:
    """A sensor asks for every followed incident's, again and again. A stored file never changes."""
    found = report.Report.model_validate_json(path.read_bytes())
    return found.answer.verdict, found.headline, found.card


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
