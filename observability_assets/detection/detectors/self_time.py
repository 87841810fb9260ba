"""An operation that spends longer in its own service, or in a call to something that writes no spans."""

from collections.abc import Iterator

import polars as pl

from observability_assets.detection.charts import Candidates, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.detectors import outbound_call
from observability_assets.detection.deviation import slowdown
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.weights import SYMPTOM
from observability_assets.detection.wording import duration
from ontology.vocabulary import E2E


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.operations
    if not panel.covers(comparison):
        return
    shift, precedents = slowdown(panel, "self_us", comparison)
    operations = panel.keys["operation"].rank("dense").to_numpy()
    for series in shift.unusual():
        operation = panel.key(series, "operation")
        detector, what = (
            (outbound_call.DETECTOR, "waiting on") if panel.keys["outbound"][series] else (DETECTOR, "own time in")
        )
        summary = (
            f"{what} {operation or 'its spans'} {duration(shift.usual[series])} → {duration(shift.observed[series])}"
        )
        alike = precedents[operations == operations[series]]
        yield shift.signal(series, panel, comparison, detector.name, Family.LATENCY, operation, summary, alike)


def _chart(request: ChartRequest) -> Candidates:
    which = request.of("operation") & ~pl.col("outbound")
    return request.milliseconds(request.telemetry.operations, which, "self_us", "median own time, ms")


DETECTOR = Detector(
    name="self_time",
    detect=detect,
    weights={Family.LATENCY: SYMPTOM},
    ontology_class=E2E.SlowOperation,
    source="traces",
    chart=_chart,
    examples={Family.LATENCY: Example("slowest", of_operation=True)},
)
