"""What the on-call engineer needs before anything else. A person's conclusion replaces the investigation's."""

from dataclasses import dataclass

from observability_assets.detection.stacks import root_alone
from observability_assets.feedback.standing import Conclusion, Standing
from observability_assets.ranking.answer import Answer, Cause, Evidence
from observability_assets.ranking.changes import ODDS
from observability_assets.reports.report import Report

# Where to begin when no runbook applies.
GENERAL_STEPS = {
    "cpu": "Check its CPU limit and throttling, and add replicas if it is saturated.",
    "memory": "Check its memory limit, and restart or roll back if it is leaking.",
    "disk": "Check its disk for space and slow writes.",
    "network": "Check the network between it and its callers.",
    "application_error": "Read its errors, and look for what changed when they began.",
    "process_down": "Find out why it stopped, and start it again.",
    "traffic": "Find where the traffic comes from, and limit it or add capacity.",
    "change": "Consider rolling the change back.",
    "dependency": "Check its health and that of what it calls, and tell their owners.",
}
WITHOUT_A_CAUSE = "Start with {}: check its health, and what changed just before."


@dataclass(frozen=True)
class FirstScreen:
    headline: str
    conclusion: Conclusion | None
    # The name of the cause, and what the investigation has on it, if anything.
    name: str | None
    cause: Cause | None
    # The change, error or finding behind it, each as a label and a summary.
    behind: list[tuple[str, str]]
    # Of the cause, or without one, of where the incident was noticed.
    owner: str | None
    # A person has turned the card down, or named another cause.
    is_overruled: bool
    first_step: str | None
    is_general_step: bool
    # The sentence on a model's verified claim that was too weak to name a cause, until a person names one.
    lead: str | None


def first_screen(report: Report, standing: Standing | None) -> FirstScreen:
    answer, card, verdict = report.answer, report.card, standing.verdict if standing else None
    conclusion = standing.conclusion_on(answer.likeliest) if standing else None
    name, reason = (conclusion.component, conclusion.reason) if conclusion else (answer.likeliest, card.reason)
    cause = next((each for each in answer.causes if each.owner == name), None)
    is_rejected = bool(verdict and verdict.action == "rejected" and verdict.card.id == card.id)
    is_overruled = is_rejected or bool(card.component and (name, reason) != (card.component, card.reason))
    worked = "; ".join(standing.notes.worked) if standing else ""
    steps = [worked] if worked else [] if is_overruled else card.steps
    # A reason that was only carried over to another component is too little to give advice on.
    advice = None if name != card.component and reason == card.reason else GENERAL_STEPS.get(str(reason))
    owner = conclusion.owner if conclusion and name != card.component else card.owner
    if not name and card.affected:
        owner, advice = card.affected_owner, WITHOUT_A_CAUSE.format(card.affected)
    return FirstScreen(
        headline=conclusion.headline if conclusion else report.headline,
        conclusion=conclusion,
        name=name,
        cause=cause,
        behind=_behind(answer, cause) if cause else [],
        owner=owner,
        is_overruled=is_overruled,
        first_step=steps[0] if steps else advice,
        is_general_step=not steps,
        lead=answer.narrative[0].text if answer.hypotheses and not answer.likeliest and not name else None,
    )


def _behind(answer: Answer, cause: Cause) -> list[tuple[str, str]]:
    labels, found = {"change": "Change", "error_log": "Error"}, dict[str, str]()
    for key in cause.evidence:
        if label := "Finding" if answer.evidence[key].finding else labels.get(answer.evidence[key].detector):
            found.setdefault(label, key)
    shown = sorted(found.items())[:2] or [("Evidence", cause.evidence[0])]
    return [(label, _briefly(answer.evidence[key])) for label, key in shown]


def _briefly(evidence: Evidence) -> str:
    return evidence.summary if evidence.finding else root_alone(evidence.summary).partition(ODDS)[0]
