"""An operation that spends longer in its own service, or in a call to something that writes no spans."""

from collections.abc import Iterator

from observability_assets.detection.deviation import slowdown
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.wording import duration


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.operations
    if not panel.covers(comparison):
        return
    shift, precedents = slowdown(panel, "self_us", comparison)
    operations = panel.keys["operation"].rank("dense").to_numpy()
    for series in shift.unusual():
        operation = panel.key(series, "operation")
        detector, what = (
            ("outbound_call", "waiting on") if panel.keys["outbound"][series] else ("self_time", "own time in")
        )
        summary = (
            f"{what} {operation or 'its spans'} {duration(shift.usual[series])} → {duration(shift.observed[series])}"
        )
        alike = precedents[operations == operations[series]]
        yield shift.signal(series, panel, comparison, detector, Family.LATENCY, operation, summary, alike)
