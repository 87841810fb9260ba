"""All that an incident's page shows, in the shape of its JSON."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from observability_assets.ranking.answer import Answer
from observability_assets.ranking.changes import TIMING
from observability_assets.remediation.card import Card
from resources.lake.partition import incident_place
from resources.lake.reader import Reader

DATASET = "report"
Points = list[tuple[datetime, float]]


class Link(BaseModel, frozen=True):
    """To one of the tenant's own tools. None is stored: they are added when the report is shown."""

    title: str
    url: str


class Series(BaseModel, frozen=True):
    label: str
    baseline: Points
    window: Points
    usual: float | None


class Shares(BaseModel, frozen=True):
    label: str
    # Each part's name, and its share from 0 to 1.
    bars: list[tuple[str, float]]


class Span(BaseModel, frozen=True):
    service: str
    operation: str
    depth: int
    # From the start of the first span shown.
    offset_us: int
    duration_us: int | None
    failed: bool
    # The span for which the trace was picked.
    picked: bool


class Trace(BaseModel, frozen=True):
    trace_id: str
    why: str
    spans: list[Span]
    links: list[Link] = []


class Line(BaseModel, frozen=True):
    time: datetime
    component: str
    message: str
    trace_id: str | None = None
    links: list[Link] = []


class Exhibit(BaseModel, frozen=True):
    series: Series | None = None
    shares: Shares | None = None
    traces: list[Trace] = []
    lines: list[Line] = []
    links: list[Link] = []


class Place(BaseModel, frozen=True):
    name: str
    role: Literal["cause", "chain", "suspect", "quiet"]
    note: str
    row: int
    column: int


class CallMap(BaseModel, frozen=True):
    places: list[Place]
    # Caller and callee.
    calls: list[tuple[str, str]]
    # From the cause to the symptom.
    chain: list[str]
    # How many there are, shown or not.
    services: int


class Moment(BaseModel, frozen=True):
    at: datetime
    kind: Literal["change", "commit", "alert", "chat", "signal"]
    about: list[str]
    text: str
    # Its key in the answer's evidence, if it is there.
    evidence: str | None
    # The IRI of the commit that it is, or that it ships.
    commit: str = ""
    links: list[Link] = []
    # Its key in the evidence bundle, which leads to its provenance. An earlier release's report has none.
    key: str = ""

    @property
    def shown(self) -> str:
        """In a timeline, a change's "2 min before" would read as before the incident. The times say that."""
        return TIMING.sub("", self.text, count=1) if self.kind == "change" and self.evidence else self.text


class Report(BaseModel, frozen=True):
    tenant: str
    # The Dagster run that made it.
    run: str | None
    headline: str
    answer: Answer
    card: Card
    call_map: CallMap
    timeline: list[Moment]
    # By the key of their evidence.
    exhibits: dict[str, Exhibit]
    # For each runner-up, by its service or node.
    why_not: dict[str, str]


def stored_report(reader: Reader, incident_id: str) -> Report | None:
    path = reader.file(DATASET, incident_place(incident_id))
    return Report.model_validate_json(path.read_bytes()) if path else None
