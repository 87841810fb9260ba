"""Many more requests than usual."""

from collections.abc import Iterator

import numpy as np

from observability_assets.signals import thresholds
from observability_assets.signals.deviation import level_shift, quantile, spread
from observability_assets.signals.signal import Family, Look, Signal
from observability_assets.signals.telemetry import Telemetry
from observability_assets.signals.wording import number


def detect(telemetry: Telemetry, look: Look) -> Iterator[Signal]:
    panel = telemetry.requests
    if not panel.covers(look):
        return
    # A sliver of a minute holds too few spans to give a rate.
    baseline = panel.usual("spans", look) / np.maximum(panel.minutes(look.baseline), 0.5)
    window = panel.values("spans", look.window) / np.maximum(panel.minutes(look.window), 0.5)
    usual = quantile(baseline, 0.5)
    floor = np.maximum(thresholds.COUNT_FLOOR * usual, np.sqrt(usual))
    shift = level_shift(window, usual, np.maximum(spread(baseline, usual, look), floor))
    for series in shift.unusual():
        summary = f"spans a minute {number(usual[series])} → {number(shift.observed[series])}"
        yield shift.signal(series, panel, look, "request_rate", Family.TRAFFIC, "spans", summary)
