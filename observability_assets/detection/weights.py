"""How much each kind of signal says about where a fault is."""

from collections.abc import Iterable

from observability_assets.detection.signal import Signal

# Evidence of a fault in the component itself.
CAUSE = 1.0
# Evidence that it is affected, by itself or by something else.
SYMPTOM = 0.4
# The same where there are no spans, so that nothing can say more exactly where time goes and failures begin.
UNTRACED_SYMPTOM = 0.8
# It changed, but says little.
HINT = 0.15

WEIGHTS = {
    "metric cpu": CAUSE,
    "metric memory": CAUSE,
    "metric disk": CAUSE,
    "metric network": CAUSE,
    "metric liveness": CAUSE,
    "metric latency": SYMPTOM,
    "metric errors": SYMPTOM,
    "metric traffic": HINT,
    "metric other": HINT,
    "network_delay network": CAUSE,
    "self_time latency": SYMPTOM,
    "failed_spans errors": CAUSE,
    "outbound_call latency": CAUSE,
    "outbound_call errors": CAUSE,
    "span_shape errors": CAUSE,
    "skipped_log errors": CAUSE,
    "error_log errors": CAUSE,
    "silence liveness": CAUSE,
    "request_rate traffic": HINT,
}


def weight(signal: Signal, traced: bool) -> float:
    usual = WEIGHTS[signal.kind]
    return UNTRACED_SYMPTOM if usual == SYMPTOM and not traced else usual


def strongest(signals: Iterable[Signal]) -> list[Signal]:
    """One of each kind for each service or node: ten metrics of one CPU are one piece of evidence."""
    best: dict[object, Signal] = {}
    for signal in sorted(signals, key=lambda signal: (-signal.severity, signal.onset, signal.subject)):
        best.setdefault((signal.component.owner, signal.kind), signal)
    return list(best.values())
