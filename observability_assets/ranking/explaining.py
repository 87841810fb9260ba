"""Explaining away: a signal counts for less where something else accounts for it, and that thing for more."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from observability_assets.detection.detectors import DETECTORS, weight_of
from observability_assets.detection.signal import OUTAGES, RESOURCES, Component, Family, Signal
from observability_assets.detection.thresholds import FOLLOWS_TRAFFIC
from observability_assets.graph.topology import Topology
from observability_assets.kubernetes.thresholds import FAINT
from observability_assets.ranking import thresholds
from observability_assets.ranking.chains import CALLER_STEPS
from observability_assets.ranking.context import RankingContext

# What a caller shows when something that it calls shows the families on the right.
SPREADS_FROM = {
    Family.LATENCY: {Family.LATENCY, Family.NETWORK},
    Family.ERRORS: {Family.ERRORS, *OUTAGES, Family.NETWORK, Family.EXPIRY},
    Family.POOL: {Family.LATENCY, Family.NETWORK, *OUTAGES},
    Family.QUEUE: {Family.LATENCY, Family.ERRORS, Family.NETWORK, *OUTAGES},
}
# What more traffic brings about.
UNDER_LOAD = (Family.CPU, Family.LATENCY, Family.TRAFFIC, Family.THROTTLING, Family.GC, Family.POOL, Family.QUEUE)

ByOwner = Mapping[Component, Sequence[Signal]]
# Each signal that accounts for another, with how fully it does.
Explanations = dict[Signal, float]


def explanations_of(signals: Sequence[Signal], context: RankingContext) -> dict[Signal, Explanations]:
    by_owner = defaultdict(list)
    for signal in signals:
        by_owner[signal.component.owner].append(signal)
    surges = [signal for signal in signals if _is_surge(signal, context.topology)]
    found = {signal: dict(_explaining(signal, by_owner, surges, context)) for signal in signals}
    for across in (signal for signal in signals if signal.covers):
        for signal in signals:
            # Slowness brings timeouts, and either brings a backlog.
            spreads = signal.family in SPREADS_FROM or (across.finding and signal.family in OUTAGES)
            if (
                signal.component.service in across.covers
                and spreads
                and not (signal.finding and signal.severity > FAINT)
            ):
                found[signal][across] = 1.0
    return found


def worth_of(signals: Sequence[Signal], context: RankingContext) -> dict[Signal, float]:
    """What each signal adds to its owner's score."""
    explanations = explanations_of(signals, context)
    kept = {s: 1 - thresholds.EXPLAINED_AWAY * max(explanations[s].values(), default=0) for s in signals}
    full = {s: weight_of(s, context.traced) * context.priors.get(s.kind, 1.0) * s.severity for s in signals}
    for signal in signals:
        discounted = DETECTORS[signal.detector].discounted_at_leaf
        if discounted and signal.family in SPREADS_FROM and _is_leaf(signal, context.topology):
            full[signal] *= thresholds.NOTHING_BELOW
    worth = {signal: full[signal] * kept[signal] for signal in signals}
    for signal in signals:
        if DETECTORS[signal.detector].inclusive or any(other.covers for other in explanations[signal]):
            # The origins are those that are not explained themselves.
            claims = {origin: origin.severity * kept[origin] ** 2 for origin in _behind(signal, explanations)}
            total = sum(claims.values())
            for origin, claim in claims.items():
                worth[origin] += full[signal] * (1 - kept[signal]) * claim / total
    return worth


def _explaining(
    signal: Signal, by_owner: ByOwner, surges: Sequence[Signal], context: RankingContext
) -> Iterator[tuple[Signal, float]]:
    def share(other: Signal, amplification: float = thresholds.AMPLIFICATION) -> tuple[Signal, float]:
        return other, 1.0 if other.family in OUTAGES else min(1.0, amplification * other.severity / signal.severity)

    def shown(services: Iterable[str]) -> list[Signal]:
        return [other for name in services for other in by_owner.get(Component(name, name), [])]

    service, topology = signal.component.service, context.topology
    if signal.covers:
        return
    if service is None:
        # One busy pod makes its node look busy. Several at once point to the node.
        on_it = [other for other in shown(topology.services_on(signal.component.name)) if other.family == signal.family]
        on_it = [other for other in on_it if signal.component.name in topology.nodes_of(other.component)]
        yield from map(share, on_it if len({other.component.owner for other in on_it}) == 1 else [])
        return
    if signal.family in SPREADS_FROM and not DETECTORS[signal.detector].local:
        mutual = topology.callers(service, CALLER_STEPS)
        for other in shown(topology.callees(service, CALLER_STEPS)):
            # Of two that call each other, the worse off is taken to be the origin.
            below = other.component.service not in mutual or other.severity > signal.severity
            # Callers give up on a slow dependency, or run out of connections to it.
            times_out = signal.family == Family.ERRORS and DETECTORS[other.detector].seen_by_callers
            if below and (other.family in SPREADS_FROM[signal.family] or times_out):
                account = _account(signal, other, context)
                yield share(other) if account is None else (other, min(account, 1.0))
    if signal.finding == "crash":
        # A program may give up when something that it needs is failing it.
        failing = (each for each in shown(topology.callees(service, 1)) if DETECTORS[each.detector].seen_by_callers)
        yield from (share(other) for other in failing if other.family == Family.ERRORS)
    if signal.family == Family.QUEUE:
        # Messages pile up in a broker because a consumer is not taking them.
        at_broker = topology.callers(service, 1)
        for other in shown(name for name in topology.consumers if name != service):
            is_its_queue = other.component.service in at_broker or f'"{other.subject}"' in signal.subject
            if is_its_queue and other.family in (Family.QUEUE, *OUTAGES):
                yield share(other)
    if signal.family == Family.LIVENESS and signal.subject == "spans":
        # A service sends no spans when its callers are down.
        yield from (share(other) for other in shown(topology.callers(service, 1)) if other.family in OUTAGES)
    if signal.family in UNDER_LOAD and signal not in surges:
        for surge in surges:
            entrance = surge.component.owner.name
            if service in (entrance, *topology.downstream(entrance)) and not _outgrows(shown([service]), surge):
                yield share(surge, amplification=1)
    for node in topology.nodes_of(signal.component):
        for other in (each for each in by_owner.get(Component(node, None), []) if not each.covers):
            alike = {other.family, Family.LATENCY} if other.family in (*RESOURCES, Family.NETWORK) else {other.family}
            neighbours = [each for each in shown(topology.services_on(node)) if each.family in alike]
            affected = {each.component.owner for each in neighbours if node in topology.nodes_of(each.component)}
            if signal.family in alike and len(affected) > 1 and not _lone_hog(other, neighbours):
                yield share(other, amplification=1)


def _account(signal: Signal, callees: Signal, context: RankingContext) -> float | None:
    """The share of a metric's change that the callee accounts for, if that is known."""
    key = signal.component.owner.name, callees.component.owner.name, signal.family
    is_comparable = DETECTORS[signal.detector].source == "metrics" and callees.family == signal.family
    return context.accounts.get(key) if is_comparable else None


def _outgrows(own: Sequence[Signal], surge: Signal) -> bool:
    """CPU follows traffic. Where it has grown far more, something else is using it."""
    return any(each.family == Family.CPU and each.growth > FOLLOWS_TRAFFIC * surge.growth > 0 for each in own)


def _lone_hog(on_node: Signal, neighbours: Sequence[Signal]) -> bool:
    return len({each.component.owner for each in neighbours if each.family == on_node.family}) == 1


def _is_leaf(signal: Signal, topology: Topology) -> bool:
    service = signal.component.service or ""
    return bool(topology.callers(service, 1)) and not topology.callees(service, 1)


def _is_surge(signal: Signal, topology: Topology) -> bool:
    """More traffic at a service that nothing calls has come from outside."""
    service = signal.component.service or ""
    at_entrance = topology.callees(service, 1) and not (topology.callers(service, 1) or service in topology.consumers)
    return signal.family == Family.TRAFFIC and signal.rose and bool(at_entrance)


def _behind(signal: Signal, explanations: Mapping[Signal, Explanations]) -> list[Signal]:
    """Everything that explains it, at any remove. Calls may form cycles."""
    found = dict.fromkeys(explanations[signal])
    queue = list(found)
    for other in queue:
        new = [further for further in explanations[other] if further not in found and further is not signal]
        found |= dict.fromkeys(new)
        queue += new
    return list(found)
