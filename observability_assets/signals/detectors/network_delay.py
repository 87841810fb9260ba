"""Time lost between a client's span and its server's, charged to the end whose calls all lose it."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

import numpy as np

from observability_assets.signals.deviation import level_shift, timing_norm
from observability_assets.signals.signal import Component, Family, Look, Signal
from observability_assets.signals.telemetry import Telemetry
from observability_assets.signals.wording import duration


def detect(telemetry: Telemetry, look: Look) -> Iterator[Signal]:
    panel = telemetry.calls
    if not panel.covers(look):
        return
    window = panel.values("gap_us", look.window)
    shift = level_shift(window, *timing_norm(panel.usual("gap_us", look), look))
    slow = {edge: shift.severity(edge) for edge in shift.unusual()}
    if not slow:
        return
    edges: dict[Component, list[int]] = defaultdict(list)
    callees, node_of = set(), telemetry.nodes_at(look.window.end)
    for edge in np.flatnonzero(np.isfinite(shift.usual) & np.isfinite(window).any(axis=1)).tolist():
        callee = panel.component(edge, "callee", "callee_service")
        ends = [panel.component(edge, "caller", "caller_service"), callee]
        nodes = [node_of.get(end.name) for end in ends]
        # A call within one node does not cross its network.
        for end in [*ends, *(Component(node, None) for node in nodes if node and nodes[0] != nodes[1])]:
            edges[end].append(edge)
        callees.add(callee)

    def fit(component: Component) -> tuple[float, bool, bool]:
        """Each slow edge speaks for the component, and each healthy one against it."""
        severities = [slow.get(edge, 0.0) for edge in edges[component]]
        return sum(severities) * fmean(severities), component in callees, component.service is not None

    while slow:
        component = max(edges, key=fit)
        mine = sorted((edge for edge in edges[component] if edge in slow), key=slow.__getitem__, reverse=True)
        worst, share = mine[0], len(mine) / len(edges[component])
        route = f"{panel.key(worst, 'caller_service')} → {panel.key(worst, 'callee_service')}"
        yield Signal(
            detector="network_delay",
            family=Family.NETWORK,
            component=component,
            subject="calls",
            onset=panel.start_of(look.window, shift.onset[worst]),
            detected_at=look.window.end,
            severity=round(slow[worst] * share**0.5, 4),
            summary=f"time lost on {len(mine)} of its {len(edges[component])} call edges: "
            f"{duration(shift.usual[worst])} → {duration(shift.observed[worst])} on {route}",
        )
        for edge in mine:
            del slow[edge]
