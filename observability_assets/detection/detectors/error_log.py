"""An error template that is new, or much more frequent. Healthy systems log errors all the time."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import polars as pl

from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.deviation import excess, share_of_severity
from observability_assets.detection.metric_levels import levels
from observability_assets.detection.pooling import rises
from observability_assets.detection.request_counts import Counts
from observability_assets.detection.signal import ComparisonWindow, Component, Family, Measured, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.weights import CAUSE
from observability_assets.detection.wording import number
from ontology.vocabulary import LOG


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.logs
    if not panel.covers(comparison):
        return
    window = panel.values("lines", comparison.window)
    # Pods come and go, so the usual rate is the service's, shared among the pods that write the line now.
    baseline = panel.values("lines", comparison.baseline)
    before = panel.among_replicas(np.nansum(baseline, axis=1))
    writers = np.maximum(panel.among_replicas(np.isfinite(window).max(axis=1) * 1.0), 1)
    a_minute = (before + 0.5) / writers / panel.minutes(comparison.baseline).sum()
    expected = np.outer(a_minute * np.isfinite(window).max(axis=1), panel.minutes(comparison.window))
    load_on = cache(partial(_load_on, telemetry, comparison))
    for rise in rises(panel, comparison, window * panel.column("is_error")[:, None], expected, panel.kin, baseline):
        template, end = panel.key(rise.worst, "template"), comparison.window.end
        example = telemetry.commonest_line(panel.key(rise.worst, "component"), template, comparison.window)
        summary = f"{number(rise.seen)} error lines, where {number(round(rise.usual))} would be usual: {example}"
        told = template, rise.onset, end, rise.severity, summary
        # More requests bring more of the usual errors.
        due = rise.usual * max(load_on(rise.component.owner), 1)
        as_is, under_load = excess(np.full((2, 1), rise.seen), np.array([[rise.usual], [due]])).size
        held = rise.held * (share_of_severity(under_load, as_is) if as_is else 1)
        growth, measured = rise.seen / rise.usual, Measured(tuple(rise.series))
        yield Signal(DETECTOR.name, Family.ERRORS, rise.component, *told, held=held, growth=growth, measured=measured)


def _load_on(telemetry: Telemetry, comparison: ComparisonWindow, component: Component) -> float:
    panel = telemetry.metrics
    own = np.flatnonzero(panel.among("service", component.owner.name) & panel.among("family", Family.TRAFFIC))
    if not len(own) or not panel.covers(comparison):
        return 0
    return Counts(panel, comparison, *levels(panel, comparison)).load_on(own[0])


def _chart(request: ChartRequest) -> ChartData | None:
    which = request.of("template") & pl.col("is_error")
    return request.a_minute(request.telemetry.logs, which, "lines", "such lines a minute")


DETECTOR = Detector(
    name="error_log",
    version=3,
    detect=detect,
    weights={Family.ERRORS: CAUSE},
    ontology_class=LOG.ErrorBurst,
    source="logs",
    chart=_chart,
    examples={Family.ERRORS: Example("lines")},
    follows=("deployment",),
)
