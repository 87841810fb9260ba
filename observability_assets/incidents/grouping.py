"""Alerts are one incident when they fire together on components that depend on each other."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

import scipy

from observability_assets.detection.signal import Component
from observability_assets.graph.topology import Topology
from observability_assets.incidents.firings import Firing

# An alert joins those that are still firing, if the last of them began this lately.
MAX_GAP = timedelta(minutes=30)
# Components that share only a dependency, or only the alert's name, must begin this close together.
TOGETHER = timedelta(minutes=5)
# One alert on this many components at once is no coincidence, whatever is known of the topology.
STORM = 10


@dataclass(eq=False)
class Group:
    """Firings in order of their start."""

    firings: list[Firing]
    # None while any is firing.
    end: datetime | None

    @property
    def start(self) -> datetime:
        return self.firings[0].start

    @property
    def owners(self) -> list[str]:
        return list(dict.fromkeys(each.owner for each in self.firings if each.owner))

    def takes(self, start: datetime) -> bool:
        # Firing again does not count, or a flapping alert would gather everything that happens near it all day.
        last = next((each for each in reversed(self.firings) if not each.follows), self.firings[0])
        still_firing = self.end is None or start <= self.end
        return still_firing and self.start <= start <= last.start + MAX_GAP


def groups(firings: Sequence[Firing], topology_at: Callable[[datetime], Topology]) -> list[Group]:
    by_owner: dict[Hashable, list[Group]] = defaultdict(list)
    group_of: dict[tuple[str, datetime | None], Group] = {}
    for firing in firings:
        stretches = by_owner[firing.owner or (firing.name,)]
        group = group_of.get((firing.labels, firing.follows))
        if group := group or next((each for each in stretches[-1:] if each.takes(firing.start)), None):
            group.firings.append(firing)
            group.end = group.end and firing.end and max(group.end, firing.end)
        else:
            stretches.append(group := Group([firing], firing.end))
        group_of[firing.labels, firing.start] = group
    every = sorted((each for stretches in by_owner.values() for each in stretches), key=lambda each: each.start)
    if len(by_owner) < 2:
        return every
    together = scipy.cluster.hierarchy.DisjointSet(every)
    for one, other in _links(every, by_owner, topology_at):
        together.merge(one, other)
    return sorted(map(_joined, together.subsets()), key=lambda group: (group.start, group.owners))


def below(owner: str, topology: Topology) -> list[str]:
    """What a component depends on."""
    return [*topology.callees(owner), *topology.nodes_of(Component(owner, owner))]


def _links(
    stretches: Sequence[Group], by_owner: dict[Hashable, list[Group]], topology_at: Callable[[datetime], Topology]
) -> Iterator[tuple[Group, Group]]:
    by_callee, by_name = defaultdict(list), defaultdict(list)
    for stretch in stretches:
        topology, nodes = topology_at(stretch.start), {each.node for each in stretch.firings if each.node}
        by_name[stretch.firings[0].name].append(stretch)
        for owner in stretch.owners:
            others = (other for name in {*below(owner, topology), *nodes} for other in by_owner.get(name, ()))
            yield from ((stretch, each) for each in others if each.takes(stretch.start) or stretch.takes(each.start))
            for callee in topology.callees(owner, 1):
                by_callee[callee].append(stretch)
    for alike, fewest in ((by_callee, 2), (by_name, STORM)):
        for row in alike.values():
            for first in range(len(row) - fewest + 1):
                one, last = row[first], row[first + fewest - 1]
                if last.start - one.start <= TOGETHER and one.takes(last.start):
                    yield from pairwise(row[first : first + fewest])


def _joined(stretches: set[Group]) -> Group:
    firings = sorted((each for part in stretches for each in part.firings), key=lambda f: (f.start, f.owner or ""))
    ends = [each.end for each in stretches if each.end]
    return Group(firings, max(ends) if len(ends) == len(stretches) else None)
