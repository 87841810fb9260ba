"""Who calls whom and what runs where, as the graph knew it at one time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import polars as pl

from observability_assets.signals.rollups import CALL_EDGES
from observability_assets.signals.signal import Component, Look
from observability_assets.signals.telemetry import Telemetry
from resources.clock import MINUTE, floor, minute_number
from resources.database import named_text
from resources.graph_store import GraphStore
from resources.lake import Tenant

# Of a long window or baseline, only its last hours are asked who calls whom.
HOURS_READ = 3


class Topology:
    def __init__(self, calls: Iterable[tuple[str, str]] = (), placements: Iterable[tuple[Component, str]] = ()) -> None:
        """`calls` are between services, and `placements` are of pods or services on nodes."""
        self.calls = sorted(set(calls))
        self._callees, self._callers = _grouped(self.calls), _grouped((callee, caller) for caller, callee in self.calls)
        placed = [(component, node) for component, node in placements if component.service]
        self._nodes = _grouped((name, node) for c, node in placed for name in (c.name, c.owner.name))
        self._services = _grouped((node, component.owner.name) for component, node in placed)

    def callees(self, service: str, steps: int | None = None) -> list[str]:
        """The services within that many calls, or any number, nearest first."""
        return _reach(service, self._callees, steps)

    def callers(self, service: str, steps: int | None = None) -> list[str]:
        return _reach(service, self._callers, steps)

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


def read_topology(tenant: Tenant, look: Look, telemetry: Telemetry, spelling: Mapping[str, str]) -> Topology:
    """What the catalogue declares, and what the graph has seen within the window or its baseline."""
    query = named_text(__package__, "topology.rq")

    def spelt(row: tuple[str, ...]) -> tuple[str, ...]:
        return row[0], *(spelling.get(name, name) for name in row[1:])

    declared = map(spelt, GraphStore(tenant, [], only=["catalogue"]).rows(query))
    sighted = {
        spelt(row)
        for window in (look.window, look.baseline)
        for row in GraphStore(tenant, window.hours()[-HOURS_READ:], window.end, ["topology"]).rows(query)
    }
    # The graph is by the hour, and where an hour happens to begin must not change an answer.
    known = floor(look.window.end, MINUTE)
    calls = telemetry.rows[CALL_EDGES].filter(pl.col("minute") != minute_number(known))
    recent = {*calls.select("caller_service", "callee_service").unique().rows(), *telemetry.nodes_at(known).items()}
    rows = [*declared, *(row for row in sighted if (row[1], row[3]) in recent)]
    return Topology(
        calls=((name, other) for relation, name, _, other in rows if relation == "calls"),
        placements=(
            (Component(name, service), node) for relation, name, service, node in rows if relation == "runs on"
        ),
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
