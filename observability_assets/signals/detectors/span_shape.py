"""An operation with fewer child spans than usual, which is returning early."""

from collections.abc import Iterator

import numpy as np

from observability_assets.signals import thresholds
from observability_assets.signals.deviation import level_shift, quantile, spread
from observability_assets.signals.signal import Family, Look, Signal
from observability_assets.signals.telemetry import Telemetry
from observability_assets.signals.wording import number


def detect(telemetry: Telemetry, look: Look) -> Iterator[Signal]:
    panel = telemetry.operations
    if not panel.covers(look):
        return
    baseline = panel.usual("children", look)
    usual = quantile(baseline, 0.5)
    scale = np.maximum(spread(baseline, usual, look), thresholds.SHAPE_FLOOR * usual)
    shift = level_shift(panel.values("children", look.window), usual, scale, direction=-1)
    for series in shift.unusual():
        operation = panel.key(series, "operation")
        yield Signal(
            detector="span_shape",
            family=Family.ERRORS,
            component=panel.component(series),
            subject=operation,
            onset=panel.start_of(look.window, shift.onset[series]),
            detected_at=look.window.end,
            severity=shift.severity(series),
            summary=f"child spans of {operation or 'its spans'} "
            f"{number(usual[series])} → {number(shift.observed[series])}",
        )
