"""Many more requests than usual."""

from collections.abc import Iterator

import numpy as np

from observability_assets.detection import thresholds
from observability_assets.detection.deviation import level_shift, quantile, spread
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.wording import number


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.requests
    if not panel.covers(comparison):
        return
    # A sliver of a minute holds too few spans to give a rate.
    baseline = panel.usual("spans", comparison) / np.maximum(panel.minutes(comparison.baseline), 0.5)
    window = panel.values("spans", comparison.window) / np.maximum(panel.minutes(comparison.window), 0.5)
    usual = quantile(baseline, 0.5)
    floor = np.maximum(thresholds.COUNT_FLOOR * usual, np.sqrt(usual))
    shift = level_shift(window, usual, np.maximum(spread(baseline, usual, comparison), floor))
    for series in shift.unusual():
        summary = f"spans a minute {number(usual[series])} → {number(shift.observed[series])}"
        yield shift.signal(series, panel, comparison, "request_rate", Family.TRAFFIC, "spans", summary)
