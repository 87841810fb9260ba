"""Many more requests than usual. A trace is one request, however many spans and retries it has."""

from collections.abc import Iterator

import numpy as np

from observability_assets.detection import thresholds
from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.detector import Detector
from observability_assets.detection.deviation import level_shift, quantile, spread
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.weights import HINT
from observability_assets.detection.wording import number
from ontology.vocabulary import E2E


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.requests
    if not panel.covers(comparison):
        return
    # A sliver of a minute holds too few requests to give a rate.
    baseline = panel.usual("requests", comparison) / np.maximum(panel.minutes(comparison.baseline), 0.5)
    window = panel.values("requests", comparison.window) / np.maximum(panel.minutes(comparison.window), 0.5)
    usual = quantile(baseline, 0.5)
    floor = np.maximum(thresholds.COUNT_FLOOR * usual, np.sqrt(usual))
    shift = level_shift(window, usual, np.maximum(spread(baseline, usual, comparison), floor))
    for series in shift.unusual():
        summary = f"requests a minute {number(usual[series])} → {number(shift.observed[series])}"
        yield shift.signal(series, panel, comparison, DETECTOR.name, Family.TRAFFIC, "spans", summary)


def _chart(request: ChartRequest) -> ChartData | None:
    return request.a_minute(request.telemetry.requests, request.here(), "requests", "requests a minute")


DETECTOR = Detector(
    name="request_rate",
    version=2,
    detect=detect,
    weights={Family.TRAFFIC: HINT},
    ontology_class=E2E.TrafficSurge,
    source="traces",
    chart=_chart,
)
