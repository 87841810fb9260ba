"""More spans failing than usual, counted where the failure begins: in a span with no failed child."""

from collections.abc import Iterator

import numpy as np

from observability_assets.detection.deviation import excess
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.wording import number


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.operations
    if not panel.covers(comparison):
        return
    failed, spans = (np.nansum(panel.usual(name, comparison), axis=1) for name in ("failed_first", "spans"))
    usual_share = (failed + 0.5) / (spans + 1)
    rise = excess(
        panel.values("failed_first", comparison.window), panel.values("spans", comparison.window) * usual_share[:, None]
    )
    for series in rise.unusual():
        operation = panel.key(series, "operation")
        detector = "outbound_call" if panel.keys["outbound"][series] else "failed_spans"
        seen, usual = number(rise.observed[series]), number(round(rise.usual[series]))
        summary = f"{seen} failures began in {operation or 'its spans'}, where {usual} would be usual"
        yield rise.signal(series, panel, comparison, detector, Family.ERRORS, operation, summary)
