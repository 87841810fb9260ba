"""Slow or failing calls to something that writes no spans."""

import polars as pl

from observability_assets.detection.charts import Candidates, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.signal import Family
from observability_assets.detection.weights import CAUSE
from ontology.vocabulary import E2E


def _chart(request: ChartRequest) -> Candidates:
    panel, which = request.telemetry.operations, request.of("operation") & pl.col("outbound")
    if request.signal.family == Family.ERRORS:
        return request.a_minute(panel, which, "failed_first", "failures a minute")
    return request.milliseconds(panel, which, "self_us", "median wait, ms")


DETECTOR = Detector(
    name="outbound_call",
    # self_time and failed_spans judge all operations in one pass, and report the outbound ones under this name.
    detect=None,
    weights={Family.LATENCY: CAUSE, Family.ERRORS: CAUSE},
    ontology_class=E2E.TroubledCall,
    source="traces",
    chart=_chart,
    examples={
        Family.LATENCY: Example("slowest", of_operation=True),
        Family.ERRORS: Example("failed", of_operation=True),
    },
    inclusive=True,
    reason="dependency",
)
