"""Slow or failing calls to something that writes no spans."""

from collections.abc import Iterator

from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.detectors import dependency
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.troubles import failing, slow, slowness_chart
from observability_assets.detection.weights import CAUSE
from ontology.vocabulary import E2E


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.outbound
    if not len(panel.keys) or not panel.covers(comparison):
        return
    by_caller, by_target = panel.groups("service", "target"), panel.groups("target")
    for trouble in (*failing(panel, comparison, by_caller)[0], *slow(panel, comparison, by_caller)[0]):
        target = panel.keys["target"][trouble.series]
        where = f"{trouble.where} to {target}" if target else trouble.where
        what = f"calls of {where}:" if trouble.family == Family.ERRORS else f"waiting on {where}"
        yield trouble.signal(DETECTOR.name, panel, comparison, f"{what} {trouble.change}")
    if panel.keys["target"].count():
        # A callee that answered has said in its own span how the call went.
        yield from dependency.signals(panel, comparison, *failing(panel, comparison, by_target, "unanswered"))
        yield from dependency.signals(panel, comparison, *slow(panel, comparison, by_target))


def _chart(request: ChartRequest) -> ChartData | None:
    panel, which = request.telemetry.outbound, request.of("operation")
    if request.signal.family == Family.ERRORS:
        return request.a_minute(panel, which, "failed_first", "failures a minute")
    return slowness_chart(request, panel, which, "median wait, ms")


DETECTOR = Detector(
    name="outbound_call",
    version=2,
    detect=detect,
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
