"""Minute rollups. The same code builds an hour's table and a window's partial minutes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import polars as pl

from observability_assets.lake import compaction
from observability_assets.lake.tables import TABLES
from observability_assets.rollups import joining, streaming, tallies
from resources.config.clock import HOUR, MINUTE, Window, ceil, floor, microseconds, minute_number
from resources.lake.database import write_parts
from resources.lake.partition import Partition
from resources.lake.tenant import Tenant


@dataclass(frozen=True)
class Rollup:
    name: str
    tables: tuple[str, ...]
    description: str
    # With none, it is the query in sql/ that has its name.
    tally: tallies.Tally | None = None

    @property
    def looks_back(self) -> bool:
        """A span is stored by its start and counted at its end, which may be in the next hour."""
        return "spans" in self.tables


SPAN_MINUTES = Rollup(
    "span_minutes", ("spans",), "Spans, failures and durations for each component and minute.", tallies.SPANS
)
OPERATION_MINUTES = Rollup("operation_minutes", ("spans",), "Each operation's self time and first failures, by minute.")
SPAN_SHAPES = Rollup("span_shapes", ("spans", "logs"), "Each operation's spans by their children and log lines.")
CALL_EDGES = Rollup("call_edges", ("spans",), "Who calls whom each minute, and the time lost between them.")
LOG_MINUTES = Rollup(
    "log_minutes", ("logs",), "Log lines for each component and minute, and errors by pattern.", tallies.LOGS
)
METRIC_MINUTES = Rollup(
    "metric_minutes", ("metrics",), "Each metric series' mean, highest and last value, by minute.", tallies.METRICS
)
ROLLUPS = (SPAN_MINUTES, OPERATION_MINUTES, SPAN_SHAPES, CALL_EDGES, LOG_MINUTES, METRIC_MINUTES)


def build(rollup: Rollup, tenant: Tenant, partition: Partition) -> Path | None:
    inputs = _compacted(rollup, tenant, partition)
    if not inputs[rollup.tables[0]]:
        return None
    draft = partition.draft()
    rows = write_parts(_parts(rollup, tenant, inputs, partition.window), draft)
    return partition.publish(rollup.name, draft, ".parquet", rows, list(chain(*inputs.values())))


def keep_up(tenant: Tenant, partition: Partition) -> None:
    """Build those of the hour's rollups that are missing or stale."""
    for rollup in ROLLUPS if partition.exists() else ():
        with partition.locked(rollup.name):
            inputs = _compacted(rollup, tenant, partition)
            if not partition.is_built(rollup.name, list(chain(*inputs.values()))):
                build(rollup, tenant, partition)


def _compacted(rollup: Rollup, tenant: Tenant, partition: Partition) -> dict[str, list[Path]]:
    """In a backfill the hour before may belong to another run, which may not have come to it yet."""
    for hour in (partition.hour - HOUR, partition.hour)[not rollup.looks_back :]:
        for table in rollup.tables:
            compaction.keep_up(table, tenant, tenant.partition(hour))
    return _lake_files(rollup, tenant, partition.window)


def read(rollup: Rollup, tenant: Tenant, window: Window) -> pl.DataFrame:
    return scan(rollup, tenant, window).collect()


def scan(rollup: Rollup, tenant: Tenant, window: Window) -> pl.LazyFrame:
    """The window's rows, each with the time that it covers as `from_us` and `to_us`."""
    start = pl.col("minute").cast(pl.Int64) * 60_000_000
    return _minutes(rollup, tenant, window).with_columns(
        from_us=start.clip(lower_bound=microseconds(window.start)),
        to_us=(start + 60_000_000).clip(upper_bound=microseconds(window.end)),
    )


def _minutes(rollup: Rollup, tenant: Tenant, window: Window) -> pl.LazyFrame:
    """Whole minutes come from the stored rollup, and partial ones from the lake."""
    first, last = ceil(window.start, MINUTE), floor(window.end, MINUTE)
    if first >= last:
        return _from_lake(rollup, tenant, window)
    parts = []
    if window.start < first:
        parts.append(_from_lake(rollup, tenant, Window(window.start, first)))
    if stored := tenant.files(rollup.name, Window(first, last).hours()):
        inside = pl.col("minute").is_between(minute_number(first), minute_number(last), closed="left")
        parts.append(pl.scan_parquet(stored, glob=False).filter(inside))
    if last < window.end:
        parts.append(_from_lake(rollup, tenant, Window(last, window.end)))
    return pl.concat(parts) if parts else pl.concat(_parts(rollup, tenant, {}, window)).lazy()


def _from_lake(rollup: Rollup, tenant: Tenant, window: Window) -> pl.LazyFrame:
    return pl.concat(_parts(rollup, tenant, _lake_files(rollup, tenant, window), window)).lazy()


def _lake_files(rollup: Rollup, tenant: Tenant, window: Window) -> dict[str, list[Path]]:
    reach = Window(window.start - HOUR, window.end) if rollup.looks_back else window
    return {table: tenant.files(table, reach.hours()) for table in rollup.tables}


def _parts(rollup: Rollup, tenant: Tenant, inputs: dict[str, list[Path]], window: Window) -> Iterator[pl.DataFrame]:
    bounds, table = (microseconds(window.start), microseconds(window.end)), rollup.tables[0]
    if rollup.tally:
        return streaming.minutes(rollup.tally, inputs.get(table, []), TABLES[table].schema, bounds)
    return joining.minutes(rollup.name, tenant, inputs, bounds)
