"""The rollups of some stretches of time, shaped for the detectors."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property

import polars as pl

from observability_assets.signals import rollups
from observability_assets.signals.metric_names import meaning_of
from observability_assets.signals.panel import Panel
from observability_assets.signals.signal import Look
from observability_assets.signals.templates import first_of_template
from resources.clock import Window
from resources.lake import Tenant

_MEANING = pl.Schema(
    {
        "metric": pl.String(),
        "family": pl.String(),
        "direction": pl.Float64(),
        "floor": pl.Float64(),
        "absolute_floor": pl.Float64(),
        "counter": pl.Boolean(),
        "about_node": pl.Boolean(),
    }
)


class Telemetry:
    def __init__(self, tenant: Tenant, windows: Sequence[Window]) -> None:
        self._settings = tenant.settings
        self.rows = {
            rollup: pl.concat(rollups.read(rollup, tenant, window) for window in windows) for rollup in rollups.ROLLUPS
        }

    def covers(self, look: Look) -> bool:
        """Whether any source has rows on both sides of the comparison."""
        return any(panel.covers(look) for panel in (self.metrics, self.operations, self.logs))

    @cached_property
    def operations(self) -> Panel:
        return Panel(
            self.rows[rollups.OPERATION_MINUTES],
            keys=["component", "service", "operation"],
            kin=["service", "operation"],
            values=["spans", "failed_first", "self_us"],
        )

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
            values=["calls", "gap_us"],
        )

    @cached_property
    def logs(self) -> Panel:
        rows = self.rows[rollups.LOG_MINUTES]
        kin = ["service", "is_error"]
        patterns = rows.sort("from_us", "pattern").select(*kin, "pattern").unique(maintain_order=True)
        groups = [
            group.with_columns(template=pl.Series(first_of_template(group["pattern"]), dtype=pl.String))
            for group in patterns.partition_by(kin) or [patterns]
        ]
        keys = ["component", *kin, "template"]
        templated = rows.join(pl.concat(groups), on=[*kin, "pattern"], nulls_equal=True)
        lines = templated.group_by(*keys, "from_us", "to_us").agg(pl.sum("lines"))
        return Panel(lines, keys, kin=[*kin, "template"], values=["lines"])

    @cached_property
    def metrics(self) -> Panel:
        rows = self.rows[rollups.METRIC_MINUTES]
        patterns = self._settings.metric_families
        meanings = [{"metric": name, **asdict(meaning_of(name, patterns))} for name in rows["metric"].unique()]
        rows = rows.join(pl.DataFrame(meanings, _MEANING), on="metric").sort("last_us")
        series = ["component", "service", "metric"]
        # A counter that falls has restarted from zero.
        gained = pl.when(pl.col("last").diff() < 0).then("last").otherwise(pl.col("last").diff())
        rate = (gained / pl.col("last_us").diff() * 1e6).over(series)
        rows = rows.with_columns(value=pl.when("counter").then(rate).otherwise("mean"))
        return Panel(rows, ["component", "service", *_MEANING], kin=["service", "metric"], values=["value"])

    @cached_property
    def placements(self) -> pl.DataFrame:
        """Each component's nodes, and when it was first seen on each."""
        seen = pl.concat(
            rows.select("component", "node", "from_us") for rows in self.rows.values() if "node" in rows.columns
        )
        return seen.drop_nulls().group_by("component", "node").agg(pl.min("from_us")).sort("from_us", "node")
