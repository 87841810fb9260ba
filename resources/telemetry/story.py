"""Everything that the four layers hold of one trace."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel

from resources.config.errors import InputError
from resources.lake.home import Home
from resources.state import tables
from resources.state.connection import reading
from resources.telemetry import audit, counting, log
from resources.telemetry.incident_trace import OPENED


class Step(BaseModel, frozen=True):
    at: datetime
    layer: Literal["span", "log", "audit"]
    name: str
    detail: dict[str, Any]
    # Of a span: how many others it is within, and how long it took, which is null if it has not ended.
    depth: int = 0
    seconds: float | None = None
    error: str | None = None


class Story(BaseModel, frozen=True):
    trace_id: str
    steps: list[Step]
    metrics: dict[str, list[counting.Count]]


def story_of(home: Home, name: str) -> Story:
    """`name` is a trace id, the start of one, or an incident's id."""
    trace_id = _find(home, name.strip())
    with reading(home) as state:
        spans = state.execute(sa.select(tables.spans).filter_by(trace_id=trace_id).order_by("at")).all()
    depths: dict[str, int] = {}
    steps = []
    for row in spans:
        depths[row.span_id] = depths.get(row.parent_id, -1) + 1
        ran = {"depth": depths[row.span_id], "seconds": row.seconds, "error": row.error}
        steps.append(_step(row.at, "span", row.name, row.attributes, **ran))
    for entry in audit.latest(home, None, trace_id=trace_id):
        steps.append(_step(entry.at, "audit", entry.action, {"subject": entry.subject, **entry.detail}))
    for line in log.read(home, trace_id):
        del line["trace_id"]
        steps.append(_step(datetime.fromisoformat(line.pop("at")).timestamp(), "log", line.pop("event"), line))
    totals = {
        name: [count for count in counts if "le" not in count.labels]
        for name, counts in counting.read(home, trace_id).items()
    }
    return Story(trace_id=trace_id, steps=sorted(steps, key=lambda step: step.at), metrics=totals)


def _step(at: float, layer: Literal["span", "log", "audit"], name: str, detail: Mapping[str, Any], **ran: Any) -> Step:
    return Step(at=datetime.fromtimestamp(at, UTC), layer=layer, name=name, detail=dict(detail), **ran)


def _find(home: Home, name: str) -> str:
    openings = {entry.tenant: entry.trace_id for entry in audit.latest(home, None, subject=name, action=OPENED)}
    found = set(openings.values())
    if not found and re.fullmatch(r"[0-9a-fA-F]{6,32}", name):
        with reading(home) as state:
            for ids in (tables.spans.c.trace_id, tables.audit.c.trace_id):
                found |= set(state.scalars(sa.select(ids).where(ids.startswith(name.lower())).distinct()))
    if not found:
        raise InputError(f"there is no trace or incident {name!r}; `ontoscope trace` lists the latest")
    if len(found) > 1:
        raise InputError(f"{name!r} fits several traces; give one of {', '.join(sorted(found)[:5])}")
    return found.pop()
