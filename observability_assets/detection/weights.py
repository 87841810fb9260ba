"""The weights that a detector can give its signals: how much each says about where a fault is."""

from collections.abc import Iterable

from observability_assets.detection.signal import Signal

# Evidence of a fault in the component itself.
CAUSE = 1.0
# Evidence that time is lost in it, though perhaps in waiting for something that has no span.
OWN_TIME = 0.6
# Evidence that it is affected, by itself or by something else.
SYMPTOM = 0.4
# A symptom counts for more when there are no spans, as nothing else shows where time goes or failures begin.
UNTRACED_SYMPTOM = 0.8
# It changed, but says little.
HINT = 0.15


def strongest(signals: Iterable[Signal]) -> list[Signal]:
    """One of each kind for each service or node: ten metrics of one CPU are one piece of evidence."""
    best: dict[object, Signal] = {}
    for signal in sorted(signals, key=lambda signal: (-signal.severity, signal.onset, signal.subject)):
        best.setdefault((signal.component.owner, signal.kind), signal)
    return list(best.values())
