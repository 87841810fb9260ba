"""The detectors. A new one is a file here, a line in `DETECTORS`, and its kind of signal in `weights.py`."""

from dataclasses import replace

from observability_assets.detection.detectors import (
    error_log,
    failed_spans,
    metric,
    network_delay,
    request_rate,
    self_time,
    silence,
    span_shape,
)
from observability_assets.detection.signal import ComparisonWindow, Component, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.thresholds import MIN_SEVERITY

DETECTORS = (
    metric.detect,
    self_time.detect,
    network_delay.detect,
    failed_spans.detect,
    span_shape.fewer_children,
    span_shape.fewer_lines,
    error_log.detect,
    silence.detect,
    request_rate.detect,
)


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> list[Signal]:
    """The look's signals, the most severe first."""
    nodes = set(telemetry.nodes_at(comparison.window.end).values())
    found: dict[tuple[str, Component, str], Signal] = {}
    signals = (signal for detector in DETECTORS for signal in detector(telemetry, comparison))
    for signal in sorted(signals, key=lambda signal: -signal.severity):
        if signal.component.name in nodes:
            signal = replace(signal, component=Component(signal.component.name, None))
        if signal.severity >= MIN_SEVERITY:
            found.setdefault((signal.kind, signal.component, signal.subject), signal)
    return list(found.values())
