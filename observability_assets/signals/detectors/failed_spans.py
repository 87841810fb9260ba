"""More spans failing than usual, counted where the failure begins: in a span with no failed child."""

from collections.abc import Iterator

import numpy as np

from observability_assets.signals.deviation import excess
from observability_assets.signals.signal import Family, Look, Signal
from observability_assets.signals.telemetry import Telemetry
from observability_assets.signals.wording import number


def detect(telemetry: Telemetry, look: Look) -> Iterator[Signal]:
    panel = telemetry.operations
    if not panel.covers(look):
        return
    failed, spans = (np.nansum(panel.usual(name, look), axis=1) for name in ("failed_first", "spans"))
    usual_share = (failed + 0.5) / (spans + 1)
    rise = excess(panel.values("failed_first", look.window), panel.values("spans", look.window) * usual_share[:, None])
    for series in rise.unusual():
        operation = panel.key(series, "operation")
        yield Signal(
            detector="failed_spans",
            family=Family.ERRORS,
            component=panel.component(series),
            subject=operation,
            onset=panel.start_of(look.window, rise.onset[series]),
            detected_at=look.window.end,
            severity=rise.severity(series),
            summary=f"{number(rise.observed[series])} failures began in {operation or 'its spans'}, "
            f"where {number(round(rise.usual[series]))} would be usual",
        )
