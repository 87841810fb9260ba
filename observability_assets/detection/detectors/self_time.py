"""An operation that spends longer in its own service."""

from collections.abc import Iterator

from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.troubles import slow, slowness_chart
from observability_assets.detection.weights import OWN_TIME
from ontology.vocabulary import E2E


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.operations
    if not panel.covers(comparison):
        return
    for trouble in slow(panel, comparison, panel.groups("service"))[0]:
        yield trouble.signal(DETECTOR.name, panel, comparison, f"own time in {trouble.where} {trouble.change}")


def _chart(request: ChartRequest) -> ChartData | None:
    return slowness_chart(request, request.telemetry.operations, request.of("operation"), "median own time, ms")


DETECTOR = Detector(
    name="self_time",
    version=2,
    detect=detect,
    weights={Family.LATENCY: OWN_TIME},
    ontology_class=E2E.SlowOperation,
    source="traces",
    chart=_chart,
    examples={Family.LATENCY: Example("slowest", of_operation=True)},
)
