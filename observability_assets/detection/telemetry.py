"""The rollups of some stretches of time, shaped for the detectors."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache, cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from observability_assets.baselines import profiles
from observability_assets.detection.metric_history import Bands, bands_of
from observability_assets.detection.metric_panel import metric_panel
from observability_assets.detection.panel import Panel
from observability_assets.detection.signal import Component, Family
from observability_assets.detection.span_panels import operation_panel
from observability_assets.detection.templates import first_of_template
from observability_assets.rollups import peering, rollups
from observability_assets.rollups.sightings import SIGHTINGS, namesakes_among, renamed, sighted
from resources.config.clock import MINUTE, Window, floor, microseconds
from resources.lake.database import as_text
from resources.lake.reader import Reader

# The settings that it reads.
TELEMETRY_SETTINGS = ("metric_families", "environment")


def _scan(rollup: rollups.Rollup, reader: Reader, windows: Sequence[Window]) -> pl.LazyFrame:
    """Most tenants lack most rollups, and planning a query for each would cost a small hour more than its rows."""
    are_whole = all(floor(edge, MINUTE) == edge for each in windows for edge in (each.start, each.end))
    if are_whole and not any(reader.version(rollup.name, hour) for each in windows for hour in each.hours()):
        return _no_rows(rollup).lazy()
    return pl.concat(rollups.scan(rollup, reader, window) for window in windows)


@cache
def _no_rows(rollup: rollups.Rollup) -> pl.DataFrame:
    return pl.DataFrame(schema={**rollup.schema, "from_us": pl.Int64, "to_us": pl.Int64})


class Telemetry:
    def __init__(self, reader: Reader, windows: Sequence[Window], which_metrics: pl.Expr | bool = True) -> None:
        self._reader, self._metric_families = reader, reader.settings.metric_families
        self._bands: dict[tuple[datetime, bytes], Bands] = {}
        self._commonest: dict[Window, dict[tuple[str, str], str]] = {}
        scans = {each: _scan(each, reader, windows) for each in rollups.ROLLUPS}
        # These have a row for every series and minute, which as text would take three times the memory.
        metrics = scans[rollups.METRIC_MINUTES].drop("max").filter(which_metrics)
        scans[rollups.METRIC_MINUTES] = metrics.with_columns(pl.col(pl.String).cast(pl.Categorical))
        rows = {rollup: scan.collect() for rollup, scan in scans.items()}
        self.namesakes = namesakes_among({rollup: sighted(rows[rollup]) for rollup in SIGHTINGS}, reader)
        self.rows = {rollup: renamed(rollup, each, self.namesakes) for rollup, each in rows.items()}
        operations, untraced = self.rows[rollups.OPERATION_MINUTES], (rollups.METRIC_MINUTES, rollups.LOG_MINUTES)
        self.peers = peering.peers_in(operations, [self.rows[rollup] for rollup in untraced], self.namesakes)
        self.rows |= {rollup: peering.under_peer_names(self.rows[rollup], self.peers) for rollup in untraced}
        self.rows[rollups.OPERATION_MINUTES] = peering.with_targets(operations, self.peers)

    def may_show(self, source: str) -> bool:
        """Whether detectors of that source have rows to judge. A line that a span lacks is counted with the spans."""
        of_spans = [each for each in rollups.ROLLUPS if "spans" in each.tables]
        needed = {"traces": of_spans, "logs": [*of_spans, rollups.LOG_MINUTES]}.get(source)
        return not needed or any(len(self.rows[each]) for each in needed)

    @cached_property
    def reporters(self) -> dict[str, Panel]:
        """How many rows each component sent, for the sources that report steadily."""
        keys = ["component", "service"]
        counts = {"spans": (rollups.SPAN_MINUTES, "spans"), "metrics": (rollups.METRIC_MINUTES, "samples")}
        return {
            source: Panel(
                self.rows[rollup].group_by(*keys, "from_us", "to_us").agg(rows=pl.sum(count)), keys, keys[1:], ["rows"]
            )
            for source, (rollup, count) in counts.items()
        }

    @cached_property
    def operations(self) -> Panel:
        """The work that services do themselves."""
        return operation_panel(self.rows[rollups.OPERATION_MINUTES], outbound=False)

    @cached_property
    def outbound(self) -> Panel:
        return operation_panel(self.rows[rollups.OPERATION_MINUTES], outbound=True)

    @cached_property
    def message_flows(self) -> pl.DataFrame:
        return peering.message_flows(self.rows[rollups.OPERATION_MINUTES])

    @cached_property
    def children(self) -> Panel:
        return self._shapes("children")

    @cached_property
    def log_lines(self) -> Panel:
        return self._shapes("children", "log_lines")

    def _shapes(self, *measures: str) -> Panel:
        keys = ["component", "service", "operation", *measures]
        rows = self.rows[rollups.SPAN_SHAPES].drop_nulls(measures)
        return Panel(rows.group_by(*keys, "from_us", "to_us").agg(pl.sum("spans")), keys, keys[1:], values=["spans"])

    @cached_property
    def calls(self) -> Panel:
        return Panel(
            self.rows[rollups.CALL_EDGES],
            keys=["caller", "caller_service", "callee", "callee_service"],
            kin=["caller_service", "callee_service"],
            values=["calls", "gap_us", "timed"],
        )

    @cached_property
    def _templated(self) -> pl.DataFrame:
        rows = self.rows[rollups.LOG_MINUTES]
        kin = ["service", "is_error"]
        patterns = rows.sort("from_us", "pattern").select(*kin, "pattern").unique(maintain_order=True)
        groups = [
            group.with_columns(template=pl.Series(first_of_template(group["pattern"]), dtype=pl.String))
            for group in patterns.partition_by(kin) or [patterns]
        ]
        return rows.join(pl.concat(groups), on=[*kin, "pattern"], nulls_equal=True)

    @cached_property
    def logs(self) -> Panel:
        keys = ["component", "service", "is_error", "template"]
        lines = self._templated.group_by(*keys, "from_us", "to_us").agg(pl.sum("lines"))
        return Panel(lines, keys, kin=keys[1:], values=["lines"])

    def commonest_line(self, component: str, template: str, window: Window) -> str:
        """A template's first line may differ from today's in the very word that matters."""
        if (lines := self._commonest.get(window)) is None:
            start, end = microseconds(window.start), microseconds(window.end)
            rows = self._templated.filter(pl.col("from_us").is_between(start, end, closed="left"))
            counted = rows.group_by("component", "template", "pattern").agg(pl.sum("lines")).sort("lines", "pattern")
            lines = {(each[0], each[1]): each[2] for each in counted.rows()}
            self._commonest = {window: lines}
        return lines.get((component, template), template)

    def patterns_of(self, template: str) -> list[str]:
        return self._templated.filter(template=template)["pattern"].unique().sort().to_list()

    @cached_property
    def metrics(self) -> Panel:
        return metric_panel(self.rows[rollups.METRIC_MINUTES], self._metric_families)

    def bands(self, window: Window, counter: NDArray[np.bool_]) -> Bands:
        """Of the metrics, for the window's last hour. They are kept, as a sweep asks for them every minute."""
        key = window.hours()[-1], counter.tobytes()
        found = self._bands.get(key) or bands_of(self.metrics, profiles.read(self._reader, key[0]).collect(), counter)
        self._bands = {key: found}
        return found

    @cached_property
    def requests(self) -> Panel:
        """For each service, however its pods share them."""
        rows = (
            self.rows[rollups.OPERATION_MINUTES]
            .drop_nulls(["service", "requests"])
            .group_by("service", "from_us", "to_us")
            .agg(pl.sum("requests"))
        )
        return Panel(rows.with_columns(component="service"), ["component", "service"], ["service"], ["requests"])

    @cached_property
    def components(self) -> list[Component]:
        """Every pod, service and node that has rows, and every dependency that they call."""
        rows = self._sightings.drop("from_us").unique().sort(pl.all()).rows()
        found = [Component(name, service) for name, service, _ in rows]
        nodes = [Component(node, None) for _, _, node in rows if node]
        called = [Component(name, name) for name in sorted(self.peers.dependencies)]
        return list(dict.fromkeys([*found, *(each.owner for each in found), *nodes, *called]))

    @cached_property
    def serving(self) -> frozenset[str]:
        """The services whose requests are measured."""
        of_requests = self.metrics.column("service")[self.metrics.among("family", Family.LATENCY, Family.ERRORS)]
        return frozenset(filter(None, {*of_requests, *self.reporters["spans"].column("service")}))

    def is_traced(self, window: Window) -> bool:
        return bool(len(self.reporters["spans"].minutes(window)))

    def nodes_at(self, time: datetime) -> dict[str, str]:
        """Each component's latest node, as known by then."""
        now = microseconds(time)
        return {component: node for component, node, since in self._placements if since < now}

    @cached_property
    def _placements(self) -> list[tuple[str, str, int]]:
        """Each component's nodes, and when it was first seen on each."""
        firsts = self._sightings.drop_nulls("node").group_by("component", "node").agg(pl.min("from_us"))
        return firsts.sort("from_us", "node").rows()

    @cached_property
    def _sightings(self) -> pl.DataFrame:
        placed = [rows for rows in self.rows.values() if "node" in rows.columns]
        placed = [rows for rows in placed if len(rows)] or placed
        return pl.concat(
            as_text(rows.group_by("component", "service", "node").agg(pl.min("from_us"))) for rows in placed
        )
