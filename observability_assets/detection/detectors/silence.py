"""A component that reported steadily, and has stopped while the others go on. A Job's pod is meant to."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from observability_assets.detection import thresholds
from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.detector import Detector
from observability_assets.detection.panel import Panel
from observability_assets.detection.queues import queues
from observability_assets.detection.signal import ComparisonWindow, Component, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.weights import CAUSE
from ontology.vocabulary import CORR
from resources.config.clock import microseconds

# A component that reported steadily is silent once it has been quiet for this many times its longest pause.
MISSED_REPORTS = 2
# A pod that began up to this many minutes before another stopped has replaced it.
HANDOVER = 10
# The severity of silence, with no replica left and with some.
SILENT_SERVICE = 0.8
SILENT_REPLICA = 0.18


@dataclass(frozen=True)
class _Roll:
    heard_lately: set[Component]
    silent_since: dict[Component, datetime]


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    rolls = {
        source: _roll_call(panel, comparison)
        for source, panel in telemetry.reporters.items()
        if panel.covers(comparison)
    }
    alive = {component for roll in rolls.values() for component in roll.heard_lately}
    silent = {
        component: (source, since) for source, roll in rolls.items() for component, since in roll.silent_since.items()
    }
    for component, (source, since) in silent.items():
        is_idle = source == "spans" and _had_no_work(telemetry, comparison, component.owner.name, since)
        if component not in alive and not is_idle and telemetry.namesakes[component.name].location.workload != "job":
            # While its replicas go on, it may only have been scaled down.
            alone = all(other.owner != component.owner for other in alive)
            yield Signal(
                detector=DETECTOR.name,
                family=Family.LIVENESS,
                component=component,
                subject=source,
                onset=since,
                detected_at=comparison.window.end,
                severity=SILENT_SERVICE if alone else SILENT_REPLICA,
                summary=f"{component.name} has sent no {source} since {since:%H:%M}",
            )


def _had_no_work(telemetry: Telemetry, comparison: ComparisonWindow, service: str, since: datetime) -> bool:
    """Whether those that are known to send it calls or messages have sent none."""
    calls = telemetry.outbound
    sent = [queue.sent for queue in queues(telemetry, comparison) if queue.consumer == service]
    sent += list(calls.values("spans", comparison.window)[calls.among("target", service)])
    return bool(sent) and not np.nansum(np.array(sent)[:, calls.ends_us(comparison.window) > microseconds(since)])


def _roll_call(panel: Panel, comparison: ComparisonWindow) -> _Roll:
    before, during = (np.isfinite(panel.values("rows", part)) for part in (comparison.baseline, comparison.window))
    heard = np.hstack([before, during])
    first, pause = heard.argmax(axis=1), heard[:, ::-1].argmax(axis=1)
    last = heard.shape[1] - 1 - pause
    known = heard.any(axis=1)
    # A named baseline may be months away, and what is absent all through the window may not have existed yet.
    recent = during.any(axis=1) | (comparison.baseline.end == comparison.window.start)
    columns = np.arange(heard.shape[1])
    since_previous = np.diff(np.maximum.accumulate(np.where(heard, columns, first[:, None]), axis=1), axis=1)
    overdue = pause >= MISSED_REPORTS * np.maximum(since_previous.max(axis=1), 1)
    steady = heard.sum(axis=1) >= thresholds.STEADY_REPORTS
    silent = {}
    for series in np.flatnonzero(known & recent & steady & overdue).tolist():
        component = panel.component(series)
        newcomers = np.flatnonzero(known & (first > first[series]) & (first >= last[series] - HANDOVER)).tolist()
        if not any(panel.component(other).owner == component.owner for other in newcomers):
            column = last[series] + 1 - before.shape[1]
            silent[component] = panel.start_of(comparison.window if column >= 0 else comparison.baseline, column)
    return _Roll({panel.component(series) for series in np.flatnonzero(known & ~overdue).tolist()}, silent)


def _chart(request: ChartRequest) -> ChartData | None:
    panel = request.telemetry.reporters[request.signal.subject]
    which = pl.col("component") == request.signal.component.name
    return request.a_minute(panel, which, "rows", "rows received a minute")


DETECTOR = Detector(
    name="silence",
    version=3,
    detect=detect,
    weights={Family.LIVENESS: CAUSE},
    ontology_class=CORR.Silence,
    source="metrics",
    chart=_chart,
)
