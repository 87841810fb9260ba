"""Who calls whom, and what runs where."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from observability_assets.detection.signal import Component
from resources.graph.store import GraphStore
from resources.lake.database import named_text

# A relation, a name, that name's service, and the other end.
Statement = tuple[str, ...]


class Topology:
    def __init__(
        self,
        calls: Iterable[tuple[str, str]] = (),
        placements: Iterable[tuple[Component, str]] = (),
        feeds: Iterable[tuple[str, str]] = (),
    ) -> None:
        """`calls` are between services, `placements` of pods or services on nodes, and `feeds` from producers."""
        self.feeds = sorted(set(feeds))
        self.consumers = sorted({consumer for _, consumer in self.feeds})
        self.calls = sorted(set(calls))
        self._callees, self._callers = _grouped(self.calls), _grouped((callee, caller) for caller, callee in self.calls)
        self._onward = _grouped([*self.calls, *self.feeds])
        self.placements = placed = [(component, node) for component, node in placements if component.service]
        self._nodes = _grouped((name, node) for c, node in placed for name in (c.name, c.owner.name))
        self._services = _grouped((node, component.owner.name) for component, node in placed)

    def with_more(self, calls: Iterable[tuple[str, str]], placements: Iterable[tuple[Component, str]]) -> "Topology":
        return Topology([*self.calls, *calls], [*self.placements, *placements], self.feeds)

    def callees(self, service: str, steps: int | None = None) -> list[str]:
        """The services within that many calls, or any number, nearest first."""
        return _reach(service, self._callees, steps)

    def callers(self, service: str, steps: int | None = None) -> list[str]:
        return _reach(service, self._callers, steps)

    def downstream(self, service: str) -> list[str]:
        """Everything that its requests reach, by calls or by messages."""
        return _reach(service, self._onward, None)

    def nodes_of(self, component: Component) -> list[str]:
        return self._nodes.get(component.name, [])

    def services_on(self, node: str) -> list[str]:
        return self._services.get(node, [])

    def affected_by(self, owner: Component, steps: int | None) -> list[Component]:
        """Where a service's or node's trouble can show next."""
        if owner.service is None:
            return [owner, *(Component(name, name) for name in self.services_on(owner.name))]
        callers = (Component(name, name) for name in self.callers(owner.name, steps))
        return [owner, *callers, *(Component(node, None) for node in self.nodes_of(owner))]


def statements_in(store: GraphStore) -> list[Statement]:
    return store.rows(named_text(__package__, "topology.rq"))


def topology_of(statements: Iterable[Statement]) -> Topology:
    rows = list(statements)
    return Topology(
        calls=((name, other) for relation, name, _, other in rows if relation == "calls"),
        placements=(
            (Component(name, service), node) for relation, name, service, node in rows if relation == "runs on"
        ),
        feeds=((name, other) for relation, name, _, other in rows if relation == "feeds"),
    )


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key, value in sorted(set(pairs)):
        groups[key].append(value)
    return dict(groups)


def _reach(start: str, edges: Mapping[str, list[str]], steps: int | None) -> list[str]:
    distance, queue = {start: 0}, [start]
    for name in queue:
        if distance[name] != steps:
            new = [other for other in edges.get(name, []) if other not in distance]
            distance |= dict.fromkeys(new, distance[name] + 1)
            queue += new
    return queue[1:]
