"""Counters and histograms that every process adds to, in total and for the current trace."""

import json
import time
from collections import defaultdict
from dataclasses import dataclass
from enum import Enum

import sqlalchemy as sa

from resources.lake.home import Home
from resources.state.connection import reading, writing
from resources.state.tables import counts
from resources.telemetry import tracing
from resources.telemetry.harmless import harmless

BUCKET_SECONDS = (0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, float("inf"))


class Metric(Enum):
    """No label names a tenant or holds a user's text."""

    MODEL_CALLS = "Requests to a model, by role and outcome. Those answered from the cache are counted as cached."
    MODEL_TOKENS = "Tokens that a model read and wrote, by role and direction."
    MODEL_COST = "What the calls cost, at the prices in the settings."
    MODEL_CALL_SECONDS = "How long a model took to reply, by role."
    SCHEMA_FAILURES = "Replies that were not JSON of the right shape, by role."
    REJECTIONS = "Claims that the verifier rejected, by cause."
    TOOL_CALLS = "Calls of a specialist's or an MCP client's tools, by tool and outcome."
    FALLBACKS = "Investigations in which a model was asked and nothing passed, by cause."
    INVESTIGATIONS = "Investigations, by method."
    INVESTIGATION_SECONDS = "How long an investigation took, by method."

    @property
    def series(self) -> str:
        return f"ontoscope_{self.name.lower()}"

    @property
    def is_histogram(self) -> bool:
        return self.name.endswith("_SECONDS")


@dataclass(frozen=True)
class Count:
    labels: dict[str, str]
    value: float


def add(home: Home, metric: Metric, value: float = 1, **labels: str) -> None:
    """A histogram is kept as its sum, and a count for the first bucket that holds each value."""
    _add(home, metric.series, labels, value)
    if metric.is_histogram:
        bound = next(bound for bound in BUCKET_SECONDS if value <= bound)
        _add(home, metric.series, {**labels, "le": str(bound)}, 1)


def read(home: Home, trace_id: str = "") -> dict[str, list[Count]]:
    found = defaultdict(list)
    with reading(home) as state:
        for row in state.execute(sa.select(counts).filter_by(trace_id=trace_id).order_by("name", "labels")):
            found[row.name].append(Count(json.loads(row.labels), row.value))
    return found


@harmless("metrics")
def _add(home: Home, name: str, labels: dict[str, str], value: float) -> None:
    with writing(home) as state:
        for trace_id in {"", tracing.trace_id()}:
            key = {"trace_id": trace_id, "name": name, "labels": json.dumps(labels, sort_keys=True)}
            more = sa.update(counts).filter_by(**key).values(value=counts.c.value + value, at=time.time())
            if not state.execute(more).rowcount:
                state.execute(sa.insert(counts).values(**key, value=value, at=time.time()))
