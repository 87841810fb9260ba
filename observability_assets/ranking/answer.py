"""An investigation's answer, in the shape of its JSON."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from observability_assets.enrichers.coverage import Coverage


class Evidence(BaseModel, frozen=True):
    summary: str
    component: str
    service: str | None
    detector: str
    family: str
    onset: datetime
    severity: float


class Cause(BaseModel, frozen=True):
    component: str
    level: str
    service: str | None
    reason: str
    onset: datetime
    score: float
    probability: float
    evidence: list[str]
    chain: list[str]


class Answer(BaseModel, frozen=True):
    start: datetime
    end: datetime
    baseline_start: datetime
    baseline_end: datetime
    trace_id: str
    verdict: Literal["cause_found", "no_anomaly", "insufficient_data"]
    method: Literal["deterministic"] = "deterministic"
    causes: list[Cause]
    evidence: dict[str, Evidence]
    coverage: list[Coverage]
