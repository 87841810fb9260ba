"""More spans failing than usual, counted where the failure begins: in a span with no failed child."""

from collections.abc import Iterator

from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.troubles import failing
from observability_assets.detection.weights import CAUSE
from ontology.vocabulary import E2E


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.operations
    if not panel.covers(comparison):
        return
    for trouble in failing(panel, comparison, panel.groups("service"))[0]:
        yield trouble.signal(DETECTOR.name, panel, comparison, f"failures began in {trouble.where}: {trouble.change}")


def _chart(request: ChartRequest) -> ChartData | None:
    which = request.of("operation")
    return request.a_minute(request.telemetry.operations, which, "failed_first", "failures a minute")


DETECTOR = Detector(
    name="failed_spans",
    version=2,
    detect=detect,
    weights={Family.ERRORS: CAUSE},
    ontology_class=E2E.FailedSpans,
    source="traces",
    chart=_chart,
    examples={Family.ERRORS: Example("failed", of_operation=True)},
    precedes=("incident",),
)
