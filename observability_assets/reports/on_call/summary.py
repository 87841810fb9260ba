"""An incident in a few lines, which say what the first screen of its page says."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.versions import hashed
from observability_assets.detection.wording import chance, measured
from observability_assets.feedback.standing import STANDING, Standing
from observability_assets.incidents.incident import Incident
from observability_assets.remediation.card import Card
from observability_assets.reports import report
from observability_assets.reports.first_screen import first_screen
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
    # The time that the evidence's numbers cover, as a sentence.
    period: str
    # The card's, unless a person has overruled it.
    steps: list[str]
    avoid: list[str]
    # Where to begin, if not with those steps: what a person found to work, or general advice. It has its label.
    other_step: str | None
    is_concluded: bool
    conclusion_id: str
    may_approve: bool


def is_followed(incident: Incident, standing: Standing, now: datetime) -> bool:
    last = max([incident.last_seen, *(each.at for each in standing.events)])
    return incident.status == "open" or last > now - FOLLOWED


def summary_of(reader: Reader, incident: Incident, standing: Standing) -> Summary | None:
    """None until it has been investigated."""
    if not (path := reader.file(report.DATASET, incident_place(incident.id))):
        return None
    found = _report_at(path)
    screen, card = first_screen(found, standing), found.card
    said = screen.conclusion
    verdict = standing.verdict if standing.verdict and standing.verdict.card.id == card.id else None
    precedents = (each.sentence(found.answer.end) for each in found.answer.recurrences)
    facts = {
        "Chance": chance(card.probability) if card.probability is not None and not said else None,
        "Owner" if screen.name else f"Owner of {card.affected}": screen.owner,
        "Seen before": None if said else next(precedents, None),
        "Likely next": None if said or incident.end else ", ".join(each.phrase for each in found.answer.hit_next),
        "Acknowledged by": standing.acknowledged_by,
        "Assigned to": standing.assignee,
        "Steps": f"{verdict.action} by {verdict.by}" if verdict and not said else None,
    }
    headline = " ".join(f"{screen.headline} {said.explanation if said else ''}".split())
    label = "It worked" if standing.notes.worked else "General advice" if screen.is_general_step else None
    return Summary(
        incident=incident,
        card=card,
        url=incident_url(reader, incident.id),
        answer=hashed(headline) if said else hashed(found.answer.verdict, card.component, card.reason),
        headline=headline,
        facts=[*(f"{name}: {value}" for name, value in facts.items() if value), *filter(None, [screen.lead])],
        evidence=[] if screen.is_overruled else card.evidence[:3],
        period=measured(found.answer.start, found.answer.end),
        steps=[] if screen.is_overruled else card.steps,
        avoid=[] if screen.is_overruled else card.avoid,
        other_step=f"{label}: {screen.first_step}" if label and screen.first_step else None,
        is_concluded=said is not None,
        conclusion_id=standing.conclusion_id,
        may_approve=bool(card.component or card.steps) and not said and not verdict,
    )


@lru_cache(maxsize=1024)
def _report_at(path: Path) -> report.Report:
    """A sensor asks for every followed incident's, again and again. A stored file never changes."""
    found = report.Report.model_validate_json(path.read_bytes())
    # Charts and traces would fill the cache.
    return found.model_copy(update={"exhibits": {}, "timeline": []})


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
