"""Made-up signals, for the ranker."""

from observability_assets.detection.signal import Component, Family, Signal
from tests.telemetry import at


def signal(name, kind, severity, minute=0, pod=None):
    detector, family = kind.split()
    component = Component(pod or name, None if name.startswith("node") else name)
    return Signal(detector, Family(family), component, kind, at(minute), at(30), severity, f"{name} {kind}")
