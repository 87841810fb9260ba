"""Causal chains: paths from an event to a symptom that go forward in time and along the topology."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean

from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.signal import Component, Signal
from observability_assets.graph.topology import Topology

MAX_HOP = timedelta(minutes=10)
MAX_HOPS = 4
CALLER_STEPS = 2
# Causes and effects that are known to go together. A pair with a signal in it is declared by its detector.
KNOWN_PAIRS = {("alert", "incident")}
KNOWN_PAIR_SCORE = 0.9
CLOSENESS_WEIGHT = 0.6


@dataclass(frozen=True)
class Event:
    id: str
    # A detector's name, or commit, deployment, config_change, alert or incident.
    kind: str
    # A service or node. None is everywhere.
    place: Component | None
    at: datetime
    severity: float
    # The id of the deployment that shipped this commit.
    shipped_by: str | None = None


@dataclass(frozen=True)
class Chain:
    events: tuple[Event, ...]
    # A lineage hop has no score.
    hop_scores: tuple[float, ...] = ()

    @property
    def score(self) -> float:
        return fmean(self.hop_scores) if self.hop_scores else 0.0


def event_of(signal: Signal) -> Event:
    return Event(signal.id, signal.detector, signal.component.owner, signal.onset, signal.severity)


def hop_score(cause: Event, effect: Event) -> float:
    if _is_known_pair(cause.kind, effect.kind):
        return KNOWN_PAIR_SCORE
    closeness = 1 - (effect.at - cause.at) / MAX_HOP
    return CLOSENESS_WEIGHT * closeness + (1 - CLOSENESS_WEIGHT) * cause.severity


def _is_known_pair(cause: str, effect: str) -> bool:
    return (
        (cause, effect) in KNOWN_PAIRS
        or (effect in DETECTORS and cause in DETECTORS[effect].follows)
        or (cause in DETECTORS and effect in DETECTORS[cause].precedes)
    )


def best_chains(events: Sequence[Event], symptom: Event, topology: Topology | None) -> dict[str, Chain]:
    """Each event's best chain to the symptom, if it has one. With no topology, timing alone decides."""
    places = {event.place for event in events}
    onward = {place: [*topology.affected_by(place, CALLER_STEPS), None] for place in places if place and topology}
    best: dict[str, Chain] = {}
    tails = {symptom.id: Chain((symptom,))}
    for _ in range(MAX_HOPS):
        heads = _heads(list(tails.values()), by_place=bool(topology))
        longer = {}
        for event in events:
            options = [
                Chain((event, *tail.events), (hop_score(event, tail.events[0]), *tail.hop_scores))
                for place in (onward[event.place] if event.place and topology else heads)
                for tail in heads.get(place, [])
                if timedelta() <= tail.events[0].at - event.at <= MAX_HOP
                and all(step.id != event.id for step in tail.events)
            ]
            if event.shipped_by in tails:
                shipped = tails[event.shipped_by]
                options.append(Chain((event, *shipped.events), shipped.hop_scores))
            if options:
                longer[event.id] = max(options, key=lambda chain: chain.score)
        best |= {name: chain for name, chain in longer.items() if name not in best or chain.score > best[name].score}
        tails = longer
    return best


def _heads(tails: Sequence[Chain], by_place: bool) -> dict[Component | None, list[Chain]]:
    """A hop's score depends only on its effect's kind and time, so each of those needs only its best chains.

    That keeps the cost near linear. Two are kept, as the best may already pass through the event that hops to it.
    """
    alike = defaultdict(list)
    for tail in sorted(tails, key=lambda chain: -chain.score):
        head = tail.events[0]
        alike[head.place if by_place else None, head.kind, head.at].append(tail)
    heads: dict[Component | None, list[Chain]] = defaultdict(list)
    for (place, _, _), chains in alike.items():
        heads[place] += chains[:2]
    return heads
