"""How trouble spread in one incident, and how it is likely to spread from a suspect."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from observability_assets.detection.signal import Signal
from observability_assets.graph.topology import Topology
from observability_assets.learning.propagation import Edge, Odds, Passage, Rates, Relation, Spread
from observability_assets.ranking import thresholds
from observability_assets.ranking.answer import Threat
from observability_assets.ranking.sites import Site
from resources.config.clock import MINUTE

SUSPECTS_WEIGHED = 5
MAX_THREATS = 5
# No component is certain to be hit, or to be spared.
MIN_CHANCE = 0.02
# From this chance a component is worth a warning.
MIN_THREAT = 0.3


@dataclass(frozen=True)
class Outbreak:
    """A window's services and nodes, and which of them are in trouble."""

    signals: Sequence[Signal]
    topology: Topology
    sites: Mapping[str, Site]

    @cached_property
    def onsets(self) -> dict[str, datetime]:
        clear = (each for each in self.signals if each.severity >= thresholds.IN_TROUBLE)
        latest_first = sorted(clear, key=lambda each: each.onset, reverse=True)
        return {each.component.owner.name: each.onset for each in latest_first}

    def edges_from(self, source: str) -> Iterator[Edge]:
        yield from (self.edge(source, name, "caller") for name in self.topology.callers(source, 1))
        yield from (self.edge(source, name, "guest") for name in self.topology.services_on(source))

    def edge(self, source: str, target: str, relation: Relation) -> Edge:
        distance = self.sites.get(source, Site()).distance_to(self.sites.get(target, Site()))
        return Edge(source=source, target=target, relation=relation, distance=distance)

    def spread(self, key: str, known_at: datetime, cause: str) -> Spread:
        """Follows the edges out from the cause. Trouble that they do not lead to came by a way that is not shown."""
        first = min(self.onsets.values(), default=known_at)
        onsets, passages, reached = {cause: first, **self.onsets}, list[Passage](), {cause}

        def passed(edge: Edge) -> None:
            delay = max((onsets[edge.target] - onsets[edge.source]) / MINUTE, 0) if edge.target in onsets else None
            passages.append(Passage(**vars(edge), minutes=delay))

        def follow(start: str) -> None:
            queue = [start]
            for edge in (edge for source in queue for edge in self.edges_from(source) if edge.target != cause):
                passed(edge)
                if edge.target in onsets and edge.target not in reached:
                    reached.add(edge.target)
                    queue.append(edge.target)

        follow(cause)
        # The deepest first, since their callers' trouble follows from theirs.
        for name in sorted(onsets.keys() - reached, key=lambda name: (len(self.topology.callees(name)), name)):
            if name not in reached and onsets[name] >= onsets[cause] - MINUTE:
                passed(self.edge(cause, name, "none"))
                reached.add(name)
                follow(name)
        spared = self.sites.keys() - onsets.keys() - {each.target for each in self.edges_from(cause)}
        distances = Counter(self.edge(cause, name, "none").distance for name in sorted(spared))
        return Spread(key=key, known_at=known_at, cause=cause, passages=passages, spared=distances)

    def forecast(self, cause: str, rates: Rates) -> dict[str, Odds]:
        """For every other component, by the likeliest path to it."""
        beside = {cause, *(each.target for each in self.edges_from(cause))}
        unseen = [self.edge(cause, name, "none") for name in self.sites if name not in beside]
        found, queue = dict[str, Odds](), [(-1.0, 0.0, cause)]
        while queue:
            chance, minutes, name = heapq.heappop(queue)
            if name not in found:
                found[name] = Odds(-chance, minutes)
                for edge in (*self.edges_from(name), *(unseen if name == cause else ())):
                    step = rates.of(edge)
                    heapq.heappush(queue, (chance * step.chance, minutes + step.minutes, edge.target))
        return {name: odds for name, odds in found.items() if name != cause and name in self.sites}

    def lifts(self, suspects: Sequence[str], rates: Rates) -> dict[str, float]:
        """A suspect gains if its trouble usually hits just those that are hit now."""

        def fit(suspect: str) -> float:
            chances = ((name in self.onsets, odds.chance) for name, odds in self.forecast(suspect, rates).items())
            return sum(math.log(max(chance if is_hit else 1 - chance, MIN_CHANCE)) for is_hit, chance in chances)

        fits = {name: fit(name) for name in suspects[:SUSPECTS_WEIGHED]}
        best = max(fits.values(), default=0)
        shares = {name: math.exp((each - best) / thresholds.SPREAD_SCALE) for name, each in fits.items()}
        # None is over one, so that this never names a cause that is too faint by itself.
        return {name: thresholds.SPREAD_LIFT ** (shares.get(name, 0) - 1) for name in suspects}

    def threats(self, cause: str, onset: datetime, now: datetime, rates: Rates) -> list[Threat]:
        """Those that are well so far. One that is over a minute overdue has most likely escaped."""
        threats = [
            Threat(component=name, source=cause, chance=round(odds.chance, 2), minutes=odds.minutes, expected=expected)
            for name, odds in self.forecast(cause, rates).items()
            for expected in [onset + odds.minutes * MINUTE]
            if name not in self.onsets and odds.chance >= MIN_THREAT and now <= expected + MINUTE
        ]
        return sorted(threats, key=lambda each: (each.minutes, -each.chance, each.component))[:MAX_THREATS]
