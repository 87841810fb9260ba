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
        detector = "outbound_call" if panel.keys["outbound"][series] else "failed_spans"
        seen, usual = number(rise.observed[series]), number(round(rise.usual[series]))
        summary = f"{seen} failures began in {operation or 'its spans'}, where {usual} would be usual"
        yield rise.signal(series, panel, look, detector, Family.ERRORS, operation, summary)
