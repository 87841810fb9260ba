"""An investigation's answer, in the shape of its JSON."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.signal import Component, Family, Signal
from observability_assets.detection.wording import chance, scope_words
from observability_assets.enrichers.coverage import Coverage
from observability_assets.identity.namesakes import qualified
from observability_assets.knowledge.query import Hit
from observability_assets.slices.span_impact import Impact

Outcome = Literal["cause_found", "no_anomaly", "insufficient_data"]


class Evidence(BaseModel, frozen=True):
    summary: str
    component: str
    service: str | None
    detector: str
    family: str
    subject: str
    onset: datetime
    severity: float
    scope: dict[str, str] = {}
    # "slice" or "namespace", if its component is one.
    group: str = ""
    # What is wrong in Kubernetes, and the kubectl commands for it.
    finding: str = ""
    steps: list[str] = []

    @classmethod
    def of(cls, signal: Signal) -> "Evidence":
        component = signal.component
        about = {"component": component.name, "service": component.service, "group": component.group}
        return cls(**{**vars(signal), **about, "scope": dict(signal.scope)})

    @property
    def owner(self) -> str:
        return self.service or self.component

    @property
    def is_signal(self) -> bool:
        """A detector's finding, and not an entry of the operations record."""
        return self.detector in DETECTORS and self.family in DETECTORS[self.detector].weights

    def signal(self, detected_at: datetime) -> Signal:
        component, family = Component(self.component, self.service, self.group), Family(self.family)
        told = self.subject, self.onset, detected_at, self.severity, self.summary
        return Signal(self.detector, family, component, *told, finding=self.finding)


class Cause(BaseModel, frozen=True):
    component: str
    level: str
    service: str | None
    reason: str
    onset: datetime
    score: float
    probability: float
    separate_fault: bool
    evidence: list[str]
    chain: list[str]
    chain_score: float
    environment: str | None = None
    cluster: str | None = None
    namespace: str | None = None
    # What tells its service from others of the same name, if there are any.
    qualifier: str = ""
    # The attribute values that the fault is confined to.
    scope: dict[str, str] = {}
    # What is wrong with it in Kubernetes.
    finding: str | None = None
    # What precedents and propagation multiplied its score by, before all scores were scaled back.
    history_lift: float = 1.0

    @property
    def owner(self) -> str:
        """As the evidence and the graph call it."""
        return qualified(self.service or self.component, self.qualifier)

    @property
    def title(self) -> str:
        """For a sentence."""
        if self.level == "slice":
            return scope_words(self.scope)
        if self.level == "namespace":
            return f"the namespace {self.component}"
        return f"the node {self.owner}" if self.level == "node" else self.owner


class HarmlessChange(BaseModel, frozen=True):
    component: str
    kind: str
    time: datetime
    summary: str


class Recurrence(BaseModel, frozen=True):
    """A confirmed incident that was like this one."""

    incident: str | None
    start: datetime
    cause: str
    reason: str | None
    worked: list[str]
    likeness: float

    def sentence(self, today: datetime) -> str:
        day = f"{self.start.day} {self.start:%B}" + ("" if self.start.year == today.year else f" {self.start.year}")
        reason = f" ({self.reason.replace('_', ' ')})" if self.reason and self.reason != "unknown" else ""
        worked = f", and this worked: {'; '.join(self.worked)}" if self.worked else ""
        return f"As on {day} at {self.start:%H:%M}, when the cause was {self.cause}{reason}{worked}"


class Threat(BaseModel, frozen=True):
    """A component that is well so far, and that trouble in the source usually reaches."""

    component: str
    source: str
    chance: float
    # The usual delay from the source's onset, and the time that this gives.
    minutes: float
    expected: datetime

    @property
    def phrase(self) -> str:
        return f"{self.component} ({chance(self.chance)}, at about {self.expected:%H:%M})"


class Hypothesis(BaseModel, frozen=True):
    """A model's claim that has passed the verifier."""

    proposed_by: str
    component: str
    reason: str
    onset: datetime
    evidence: list[str]


class Statement(BaseModel, frozen=True):
    text: str
    evidence: list[str]


class Fallback(BaseModel, frozen=True):
    cause: str
    why: str


class Answer(BaseModel, frozen=True):
    start: datetime
    end: datetime
    baseline_start: datetime
    baseline_end: datetime
    trace_id: str
    verdict: Outcome
    method: Literal["deterministic", "model", "fallback"] = "deterministic"
    causes: list[Cause]
    evidence: dict[str, Evidence]
    coverage: list[Coverage]
    impact: Impact | None = None
    # If no cause is named, what was changed in the window or shortly before.
    changes: list[HarmlessChange] = []
    # Past incidents and runbooks.
    similar: list[Hit] = []
    # From the tenant's confirmed incidents.
    recurrences: list[Recurrence] = []
    hit_next: list[Threat] = []
    # The rest is empty unless a model was asked.
    narrative: list[Statement] = []
    hypotheses: list[Hypothesis] = []
    # How many replies were rejected, by cause.
    rejected: dict[str, int] = {}
    fallback: Fallback | None = None

    @property
    def likeliest(self) -> str | None:
        return self.causes[0].owner if self.verdict == "cause_found" else None

    def scope_evidence(self, cause: Cause) -> Evidence | None:
        cited = (self.evidence[key] for key in cause.evidence)
        return next((each for each in cited if each.scope and each.scope == cause.scope), None)

    def finding_of(self, cause: Cause) -> Evidence | None:
        cited = (self.evidence[key] for key in cause.evidence)
        return next((each for each in cited if each.finding == cause.finding), None)

    def row(self, cause: Cause) -> dict[str, str]:
        """A cause in brief, for a table."""
        return {
            "suspect": cause.owner,
            "reason": cause.reason,
            "chance": chance(cause.probability),
            "why": self.evidence[cause.evidence[0]].summary,
        }
