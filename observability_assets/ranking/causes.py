"""From a window's signals to its suspects, best first."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from observability_assets.ranking import weights
from observability_assets.ranking.topology import Topology
from observability_assets.ranking.weights import Kind, kind_of
from observability_assets.signals.signal import Component, Family, Signal

REASONS = {
    Family.CPU: "cpu",
    Family.MEMORY: "memory",
    Family.DISK: "disk",
    Family.NETWORK: "network",
    Family.ERRORS: "application_error",
    Family.LIVENESS: "process_down",
    Family.TRAFFIC: "traffic",
}
# What a caller shows when the families on the right show in something that it calls.
SPREADS_FROM = {
    Family.LATENCY: {Family.LATENCY, Family.NETWORK},
    Family.ERRORS: {Family.ERRORS, Family.LIVENESS, Family.NETWORK},
}


@dataclass(frozen=True)
class Suspect:
    component: Component
    score: float
    reason: str
    # The strongest signal of each kind, weightiest first.
    evidence: list[Signal]


def rank(signals: Sequence[Signal], topology: Topology) -> list[Suspect]:
    """One suspect a service or node."""
    by_owner: dict[Component, list[Signal]] = defaultdict(list)
    for signal in signals:
        service = signal.component.service
        by_owner[Component(service, service) if service else signal.component].append(signal)
    suspects = []
    for owner, own in by_owner.items():
        callees = topology.callees(owner.name, steps=2) if owner.service else {}
        below = [signal for callee in callees for signal in by_owner.get(Component(callee, callee), [])]
        worth = {signal: _worth(signal, below) for signal in _strongest(own)}
        evidence = sorted(worth, key=lambda signal: (-worth[signal], kind_of(signal)))
        reason = REASONS.get(evidence[0].family, "unknown")
        suspects.append(Suspect(_located(owner, own, evidence[0]), sum(worth.values()), reason, evidence))
    return sorted(suspects, key=lambda suspect: (-suspect.score, suspect.component.name))


def _strongest(signals: Iterable[Signal]) -> list[Signal]:
    """One of each kind: ten metrics of one CPU are one piece of evidence."""
    strongest: dict[Kind, Signal] = {}
    for signal in sorted(signals, key=lambda signal: (-signal.severity, signal.onset, signal.subject)):
        strongest.setdefault(kind_of(signal), signal)
    return list(strongest.values())


def _worth(signal: Signal, below: Sequence[Signal]) -> float:
    sources = SPREADS_FROM.get(signal.family, set()) if signal.detector != "skipped_log" else set()
    explanation = max((other.severity for other in below if other.family in sources), default=0.0)
    return weights.WEIGHTS[kind_of(signal)] * (
        signal.severity - weights.EXPLAINED_AWAY * min(explanation, signal.severity)
    )


def _located(owner: Component, own: Sequence[Signal], lead: Signal) -> Component:
    """The pod, unless its replicas show the same."""
    alike = {s.component for s in own if kind_of(s) == kind_of(lead) and s.severity >= lead.severity / 2}
    return lead.component if len(alike) == 1 else owner
