"""Who calls whom and what runs where, as the graph knew it at one time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from observability_assets.signals.signal import Look
from resources.database import named_text
from resources.graph_store import GraphStore
from resources.lake import Tenant


@dataclass(frozen=True)
class Topology:
    # Between services.
    calls: frozenset[tuple[str, str]] = frozenset()
    # From a pod or service to its nodes.
    nodes: Mapping[str, frozenset[str]] = field(default_factory=dict)

    def callees(self, service: str, steps: int) -> dict[str, int]:
        """Each service within that many calls, with its distance."""
        return _reach(service, self.calls, steps)

    def callers(self, service: str, steps: int) -> dict[str, int]:
        return _reach(service, [(callee, caller) for caller, callee in self.calls], steps)


def read_topology(tenant: Tenant, look: Look) -> Topology:
    store = GraphStore(tenant, look.window.hours(), as_of=look.window.end, only=["topology", "catalogue"])
    rows = store.rows(named_text(__package__, "topology.rq"))
    earlier = [hour for hour in look.baseline.hours() if look.known_good or hour not in look.window.hours()]
    rows += GraphStore(tenant, earlier, only=["topology"]).rows(named_text(__package__, "topology.rq"))
    nodes = defaultdict(set)
    for relation, name, other in rows:
        if relation == "runs on":
            nodes[name].add(other)
    calls = frozenset((name, other) for relation, name, other in rows if relation == "calls")
    return Topology(calls, {name: frozenset(beneath) for name, beneath in nodes.items()})


def _reach(start: str, edges: Iterable[tuple[str, str]], steps: int) -> dict[str, int]:
    distance = {start: 0}
    for step in range(steps):
        distance = {end: step + 1 for origin, end in edges if distance.get(origin) == step} | distance
    del distance[start]
    return distance
