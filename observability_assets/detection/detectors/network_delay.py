"""Time lost between a client's span and its server's, charged to the end whose calls all lose it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean

import numpy as np

from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.deviation import slowdown
from observability_assets.detection.panel import Panel
from observability_assets.detection.signal import ComparisonWindow, Component, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.weights import CAUSE
from observability_assets.detection.wording import duration
from ontology.vocabulary import E2E

# A component, and which of its edges a fault would slow. Between two that fit equally well, the later here is chosen.
Side = tuple[Component, str]
PREFERENCE = ("edges across nodes", "outgoing call edges", "call edges", "incoming call edges")


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.calls
    if not panel.covers(comparison):
        return
    shift, _ = slowdown(panel, "gap_us", comparison)
    slow = {edge: shift.severity(edge) for edge in shift.unusual()}
    if not slow:
        return
    measured = np.isfinite(shift.usual) & np.isfinite(panel.values("gap_us", comparison.window)).any(axis=1)
    edges = _sides(panel, np.flatnonzero(measured).tolist(), telemetry.nodes_at(comparison.window.end))

    def fit(side: Side) -> tuple[float, int]:
        """Slow edges raise a side's score, and healthy ones lower it."""
        severities = [slow.get(edge, 0.0) for edge in edges[side]]
        return sum(severities) * fmean(severities), PREFERENCE.index(side[1])

    while slow:
        side = max(edges, key=fit)
        mine = sorted((edge for edge in edges[side] if edge in slow), key=slow.__getitem__, reverse=True)
        worst = mine[0]
        summary = (
            f"time lost on {len(mine)} of {len(edges[side])} {side[1]}: "
            f"{duration(shift.usual[worst])} → {duration(shift.observed[worst])} "
            f"from {panel.key(worst, 'caller_service')} to {panel.key(worst, 'callee_service')}"
        )
        onset, severity = (
            panel.start_of(comparison.window, shift.onset[worst]),
            slow[worst] * (len(mine) / len(edges[side])) ** 0.5,
        )
        told = onset, comparison.window.end, round(severity, 4), summary
        held = max(shift.held(edge, panel, comparison) for edge in mine)
        yield Signal(DETECTOR.name, Family.NETWORK, side[0], "calls", *told, held=held, measured=shift.measured(worst))
        for edge in mine:
            del slow[edge]


def _sides(panel: Panel, measured: list[int], node_of: Mapping[str, str]) -> dict[Side, list[int]]:
    """A delay may hold up only what a component sends, and that slows its replies or its requests, or both."""
    edges = defaultdict(list)
    for edge in measured:
        caller, callee = (panel.component(edge, end, f"{end}_service") for end in ("caller", "callee"))
        sides = [
            (caller, "outgoing call edges"),
            (callee, "incoming call edges"),
            (caller, "call edges"),
            (callee, "call edges"),
        ]
        nodes = [node_of.get(end.name) for end in (caller, callee)]
        # A call within one node does not cross its network.
        sides += [(Component(node, None), "edges across nodes") for node in nodes if node and nodes[0] != nodes[1]]
        for side in sides:
            edges[side].append(edge)
    return edges


def _chart(request: ChartRequest) -> ChartData | None:
    which = request.here("caller") | request.here("callee")
    label = "median time lost from {caller_service} to {callee_service}, ms"
    return request.milliseconds(request.telemetry.calls, which, "gap_us", label)


DETECTOR = Detector(
    name="network_delay",
    detect=detect,
    weights={Family.NETWORK: CAUSE},
    ontology_class=E2E.NetworkDelay,
    source="traces",
    chart=_chart,
    examples={Family.NETWORK: Example("slowest")},
    keywords=("latency", "delay"),
)
