"""An operation that spends longer in its own service, apart from waiting on its children."""

from collections.abc import Iterator

from observability_assets.signals.deviation import deviations, level_shift, timing_norm
from observability_assets.signals.signal import Family, Look, Signal
from observability_assets.signals.telemetry import Telemetry
from observability_assets.signals.wording import duration


def detect(telemetry: Telemetry, look: Look) -> Iterator[Signal]:
    panel = telemetry.operations
    if not panel.covers(look):
        return
    baseline = panel.usual("self_us", look)
    norm = timing_norm(baseline, look)
    shift, precedents = level_shift(panel.values("self_us", look.window), *norm), deviations(baseline, *norm)
    operations = panel.keys["operation"].rank("dense").to_numpy()
    for series in shift.unusual():
        operation = panel.key(series, "operation")
        yield Signal(
            detector="self_time",
            family=Family.LATENCY,
            component=panel.component(series),
            subject=operation,
            onset=panel.start_of(look.window, shift.onset[series]),
            detected_at=look.window.end,
            severity=shift.severity(series, precedents[operations == operations[series]]),
            summary=f"own time in {operation or 'its spans'} "
            f"{duration(shift.usual[series])} → {duration(shift.observed[series])}",
        )
