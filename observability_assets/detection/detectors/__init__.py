"""The detectors. A new one is a file here that defines a `Detector`, and a line in `DETECTORS`."""

from collections.abc import Iterable
from dataclasses import replace

from observability_assets.detection.alarms import watch_of, with_alarms
from observability_assets.detection.detectors import (
    consumer_lag,
    dependency,
    error_log,
    failed_spans,
    kubernetes,
    metric,
    network_delay,
    outbound_call,
    request_rate,
    self_time,
    silence,
    slices,
    span_shape,
)
from observability_assets.detection.signal import ComparisonWindow, Component, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.thresholds import MIN_SEVERITY
from observability_assets.detection.weights import CAUSE, SYMPTOM, UNTRACED_SYMPTOM

# Equally severe signals come out in this order.
DETECTORS = {
    detector.name: detector
    for detector in (
        metric.DETECTOR,
        self_time.DETECTOR,
        network_delay.DETECTOR,
        failed_spans.DETECTOR,
        outbound_call.DETECTOR,
        dependency.DETECTOR,
        consumer_lag.DETECTOR,
        span_shape.FEWER_CHILDREN,
        span_shape.FEWER_LINES,
        error_log.DETECTOR,
        silence.DETECTOR,
        request_rate.DETECTOR,
        slices.DETECTOR,
        kubernetes.DETECTOR,
    )
}


def detect(telemetry: Telemetry, comparison: ComparisonWindow, calls: Iterable[tuple[str, str]] = ()) -> list[Signal]:
    """The window's signals, the most severe first. `calls` are those between services that the graph knows of."""
    nodes = set(telemetry.nodes_at(comparison.window.end).values())
    found: dict[tuple[str, Component, str], Signal] = {}
    detectors = (each.detect for each in DETECTORS.values() if each.detect and telemetry.may_show(each.source))
    signals = (signal for each in detectors for signal in each(telemetry, comparison))
    for signal in sorted(signals, key=lambda signal: -signal.severity):
        if signal.component.name in nodes:
            signal = replace(signal, component=Component(signal.component.name, None))
        if signal.severity >= MIN_SEVERITY:
            found.setdefault((signal.kind, signal.component, signal.subject), signal)
    return with_alarms(list(found.values()), watch_of(telemetry, comparison, calls)) if found else []


def weight_of(signal: Signal, traced: bool = True) -> float:
    # Slowness that follows one zone through many services is no mere symptom of any of them.
    usual = CAUSE if signal.covers else DETECTORS[signal.detector].weights[signal.family]
    return UNTRACED_SYMPTOM if usual == SYMPTOM and not traced else usual


def weights_by_kind() -> dict[str, float]:
    """Keyed like `Signal.kind`."""
    return {f"{name} {family}": weight for name, each in DETECTORS.items() for family, weight in each.weights.items()}
