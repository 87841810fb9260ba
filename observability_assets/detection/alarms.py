"""Which signals are grounds for an incident or a cause. The rest only add to the evidence once there is one."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from observability_assets.detection import thresholds
from observability_assets.detection.deviation import severity_of
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from resources.config.clock import MINUTE

# Each of these is trouble in itself, however few there are.
EVENTS = (Family.RESTARTS, Family.OOM, Family.EXPIRY)
HINTS = (Family.TRAFFIC, Family.OTHER)
HARM = (Family.ERRORS, Family.LATENCY, Family.NETWORK, Family.QUEUE)


@dataclass(frozen=True)
class Watch:
    """What the detectors could see."""

    series: int
    baseline_minutes: float
    # The services whose requests are measured.
    serving: Set[str]
    # Those with a caller that would show an outage, and those whose callers' spans show that they go on answering.
    called: Set[str]
    answering: Set[str]
    # Whether somebody asked about this window. If not, it is one of very many.
    is_asked: bool = True

    def is_in_use(self, service: str | None) -> bool:
        return service in self.serving or service in self.called


def watch_of(telemetry: Telemetry, comparison: ComparisonWindow, calls: Iterable[tuple[str, str]] = ()) -> Watch:
    """`calls` are those between services that are known from elsewhere than these spans."""
    metrics, outbound = telemetry.metrics, telemetry.outbound
    serving = telemetry.serving
    sent, failed = (
        np.nansum(outbound.values(name, comparison.window)[:, -thresholds.HELD :], axis=1)
        for name in ("spans", "failed_first")
    )
    known = (each.ends_us(comparison.baseline) for each in (*telemetry.reporters.values(), telemetry.logs))
    return Watch(
        series=len(metrics.keys) + len(telemetry.operations.keys) + len(outbound.keys),
        baseline_minutes=max((1 + np.ptp(each) / 60e6 for each in known if len(each)), default=1.0),
        is_asked=not comparison.is_routine,
        serving=serving,
        called={*outbound.column("target"), *(callee for caller, callee in calls if caller in serving)} - {None},
        answering=set(outbound.column("target")[sent > 2 * failed]) - {None},
    )


def with_alarms(signals: Sequence[Signal], watch: Watch) -> list[Signal]:
    surges = sorted((each for each in signals if each.family == Family.TRAFFIC), key=lambda each: -each.growth)
    load = {each.component.owner: each.growth for each in surges if each.rose}
    load |= {each.component.owner: each.load for each in signals if each.load}
    telling = (each for each in signals if each.family not in HINTS and _strength(each) >= thresholds.MIN_SEVERITY)
    families = Counter(owner for owner, _ in {(each.component.owner, each.family) for each in telling})

    def is_alarming(signal: Signal) -> bool:
        owner = signal.component.owner
        if signal.family in EVENTS:
            return True
        if not watch.is_asked and watch.baseline_minutes < thresholds.MIN_HISTORY / MINUTE:
            return False
        if signal.detector == "silence":
            return signal.severity >= thresholds.EXTREME and _is_overdue(signal, watch)
        if signal.at_limit:
            # A batch job is meant to use all its CPU.
            is_batch = signal.family == Family.CPU and watch.serving and not watch.is_in_use(owner.service)
            return not is_batch and signal.held >= thresholds.AT_LIMIT_HELD
        needed = _needed(signal, watch, is_corroborated=families[owner] > 1)
        return _strength(signal) >= needed and _is_large(signal, load.get(owner, 1), watch)

    return [replace(each, alarming=is_alarming(each)) for each in signals]


def _strength(signal: Signal) -> float:
    return signal.severity * signal.held


def _is_overdue(silence: Signal, watch: Watch) -> bool:
    service = silence.component.service
    patience = thresholds.LATE * (2 if service in watch.called else 1) if watch.serving else timedelta()
    return service not in watch.answering and silence.detected_at - silence.onset >= patience


def _needed(signal: Signal, watch: Watch, is_corroborated: bool) -> float:
    """The more series there are, and the less is known of them, the further chance takes the worst."""
    # Traffic comes and goes, and an autoscaler adds and removes replicas.
    if signal.family == Family.TRAFFIC or (signal.family == Family.LIVENESS and signal.growth):
        return math.inf
    if signal.family not in HARM and watch.serving:
        # Requests are measured, so strain that does them no harm is news only on something that serves them.
        is_relevant = signal.family != Family.OTHER and watch.is_in_use(signal.component.service)
        return thresholds.EXTREME if is_relevant else math.inf
    width = math.log10(max(watch.series * (1 if watch.is_asked else thresholds.LOOKS) / thresholds.NARROW, 1))
    doubt = max(thresholds.ENOUGH_HISTORY / MINUTE / watch.baseline_minutes, 1) ** thresholds.BY_HISTORY
    if signal.family == Family.ERRORS:
        spreads = thresholds.ALARM_COUNT + thresholds.COUNT_BY_WIDTH * width
        return severity_of(spreads if watch.is_asked else (spreads + thresholds.COUNT_UNASKED) * doubt)
    spreads = (thresholds.ALARM_LEVEL + thresholds.LEVEL_BY_WIDTH * width) * doubt
    return severity_of(spreads) * (thresholds.CORROBORATED if is_corroborated and signal.family in HARM else 1)


def _is_large(signal: Signal, load: float, watch: Watch) -> bool:
    """Whether it matters, and is more than follows from traffic that has grown that many times."""
    if not (signal.growth and signal.rose):
        return True
    is_busier = load >= thresholds.BUSIER
    if signal.family == Family.LATENCY:
        least = thresholds.SLOWDOWN if watch.is_asked else thresholds.SLOWDOWN_UNASKED
        lasting = 1 + (signal.growth - 1) * signal.held
        return lasting >= (thresholds.SLOWDOWN_UNDER_LOAD if is_busier else least)
    least = thresholds.MORE_LINES if signal.detector == "error_log" else thresholds.MORE_FAILURES
    if signal.family == Family.ERRORS and signal.growth < least:
        return False
    follows = is_busier and signal.family in (Family.CPU, Family.ERRORS)
    return not follows or signal.growth > thresholds.FOLLOWS_TRAFFIC * load
