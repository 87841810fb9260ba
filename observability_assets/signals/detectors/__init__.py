"""The detectors. A new one is a file here and a line in `DETECTORS`."""

from observability_assets.signals.detectors import error_log, failed_spans, metric, network_delay, self_time, span_shape
from observability_assets.signals.signal import Look, Signal
from observability_assets.signals.telemetry import Telemetry
from observability_assets.signals.thresholds import LEAST_SEVERITY

DETECTORS = (
    metric.detect,
    self_time.detect,
    network_delay.detect,
    failed_spans.detect,
    span_shape.fewer_children,
    span_shape.fewer_lines,
    error_log.detect,
)


def detect(telemetry: Telemetry, look: Look) -> list[Signal]:
    signals = (signal for detector in DETECTORS for signal in detector(telemetry, look))
    return [signal for signal in signals if signal.severity >= LEAST_SEVERITY]
