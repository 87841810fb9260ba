"""A fix card, and a person's verdict on one."""

import hashlib
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, computed_field

from observability_assets.incidents.incident import Incident
from observability_assets.ranking.window import Question
from observability_assets.remediation.plan import Plan
from resources.lake.partition import incident_place
from resources.lake.reader import Reader

DATASET = "fix_card"
Action = Literal["approved", "rejected", "corrected"]


class Card(BaseModel, frozen=True):
    incident: str | None
    as_of: datetime
    # Null if no cause was found. The alert may have a runbook all the same.
    component: str | None = None
    reason: str | None = None
    scope: dict[str, str] = {}
    probability: float | None = None
    evidence: list[str] = []
    owner: str | None = None
    # Where the incident was noticed, and that component's team. They are all there is to go on without a cause.
    affected: str | None = None
    affected_owner: str | None = None
    steps: list[str] = []
    avoid: list[str] = []
    # The `source_id` that the steps come from, and where in it.
    source: str | None = None
    citation: str | None = None
    # The added path that has it, since two may have the same `source_id`.
    origin: str | None = None
    verified_in_production: bool = False
    plan: Plan | None = None
    note: str = ""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def id(self) -> str:
        """Of what a person approves. It is worked out anew each time, so an edit changes it."""
        approved = [self.incident, self.component, self.reason, self.source, self.steps, self.plan and self.plan.digest]
        if self.scope:
            approved.append(repr(sorted(self.scope.items())))
        return hashlib.sha256(repr(approved).encode()).hexdigest()[:12]


class Notes(BaseModel, frozen=True):
    worked: list[str] = []
    disproved: list[str] = []
    guesses: list[str] = []


class Lesson(BaseModel, frozen=True):
    """All that is learnt from a confirmed cause. It outlives the incident's hours."""

    question: Question
    start: datetime
    component: str
    service: str | None
    reason: str
    alert_rules: list[str]
    environment: str
    # The incident as a Markdown document, and as a prompt with its right answer.
    account: str
    messages: list[dict[str, str]]


class Review(Notes, frozen=True):
    incident: str
    action: Action
    card: Card
    by: str
    known_at: datetime
    lesson: Lesson | None
    # In the person's own words.
    explanation: str = ""
    # The team that owns the cause.
    owner: str | None = None
    # The notes above add up from verdict to verdict, but for what worked on another cause. These came with this one.
    own: Notes | None = None
    # The incident at the time. This verdict replaces those on any that had been merged into it.
    seen: Incident | None = None

    def replaces(self, earlier: "Review") -> bool:
        """As the conclusion. Rejecting a card leaves a correction standing, which an earlier release did not do."""
        if self.lesson or self.own is None:
            return True
        return bool(self.card.component) and (not earlier.lesson or earlier.lesson.component == self.card.component)

    def brief(self) -> dict[str, object]:
        return {**self.model_dump(mode="json", exclude={"lesson", "own", "seen"}), "card": self.card.id}


def stored_card(reader: Reader, incident_id: str) -> Card | None:
    path = reader.file(DATASET, incident_place(incident_id))
    return Card.model_validate_json(path.read_bytes()) if path else None
