"""More spans failing than usual, counted where the failure begins: in a span with no failed child."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from observability_assets.detection.charts import Candidates, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.detectors import outbound_call
from observability_assets.detection.deviation import excess
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.weights import CAUSE
from observability_assets.detection.wording import number
from ontology.vocabulary import E2E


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
        detector = outbound_call.DETECTOR if panel.keys["outbound"][series] else DETECTOR
        seen, usual = number(rise.observed[series]), number(round(rise.usual[series]))
        summary = f"{seen} failures began in {operation or 'its spans'}, where {usual} would be usual"
        yield rise.signal(series, panel, comparison, detector.name, Family.ERRORS, operation, summary)


def _chart(request: ChartRequest) -> Candidates:
    which = request.of("operation") & ~pl.col("outbound")
    return request.a_minute(request.telemetry.operations, which, "failed_first", "failures a minute")


DETECTOR = Detector(
    name="failed_spans",
    detect=detect,
    weights={Family.ERRORS: CAUSE},
    ontology_class=E2E.FailedSpans,
    source="traces",
    chart=_chart,
    examples={Family.ERRORS: Example("failed", of_operation=True)},
    precedes=("incident",),
)
