"""The topology as the graph knew it at the end of a window."""

from collections.abc import Mapping

import polars as pl

from observability_assets.detection.signal import ComparisonWindow
from observability_assets.detection.telemetry import Telemetry
from observability_assets.graph.topology import Statement, Topology, statements_in, topology_of
from observability_assets.rollups.peering import peer_edges
from observability_assets.rollups.rollups import CALL_EDGES, OPERATION_MINUTES
from resources.config.clock import MINUTE, floor, minute_number
from resources.graph.named import graphs_of
from resources.graph.store import GraphStore
from resources.lake.reader import Reader

# Of a long window or baseline, only its last hours are asked who calls whom.
HOURS_READ = 3


def read_topology(
    reader: Reader, comparison: ComparisonWindow, telemetry: Telemetry, spelling: Mapping[str, str]
) -> Topology:
    """What the catalogue declares, and what the graph has seen within the window or its baseline."""

    def spelt(row: Statement) -> Statement:
        return row[0], *(spelling.get(name, name) for name in row[1:])

    def for_namesakes(row: Statement) -> list[Statement]:
        """Each namesake calls the one beside it, or else any."""
        if row[0] != "calls":
            return [row]
        names = telemetry.namesakes
        callees = {names[each].qualifier: each for each in names.meant_by(row[3])}
        return [
            (row[0], caller, caller, callee)
            for caller in names.meant_by(row[1])
            for qualifier, callee in callees.items()
            if qualifier == names[caller].qualifier or names[caller].qualifier not in callees
        ]

    catalogue = statements_in(GraphStore(graphs_of(reader, "catalogue")))
    declared = [each for row in catalogue for each in for_namesakes(spelt(row))]
    sighted = {
        spelt(row)
        for window in (comparison.window, comparison.baseline)
        for row in statements_in(GraphStore(graphs_of(reader, "topology", window.hours()[-HOURS_READ:]), window.end))
    }
    # The graph is by the hour, and where an hour happens to begin must not change an answer.
    known = floor(comparison.window.end, MINUTE)
    calls = telemetry.rows[CALL_EDGES].filter(pl.col("minute") != minute_number(known))
    recent = {*calls.select("caller_service", "callee_service").unique().rows(), *telemetry.nodes_at(known).items()}
    operations = telemetry.rows[OPERATION_MINUTES].filter(pl.col("minute") != minute_number(known))
    recent |= {(source, other) for source, _, other, _ in peer_edges(operations)}
    return topology_of([*declared, *(row for row in sighted if (row[1], row[3]) in recent)])
