"""Minute rollups. The same code builds an hour's table and a window's partial minutes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from observability_assets.lake.tables import TABLES
from observability_assets.rollups import joining, streaming, tallies
from resources.config.clock import HOUR, MINUTE, Window, ceil, floor, microseconds, minute_number
from resources.lake.database import Database, named_text
from resources.lake.reader import Reader


@dataclass(frozen=True)
class Rollup:
    name: str
    tables: tuple[str, ...]
    description: str
    # Its columns after `minute`, which counts from 1970.
    columns: Mapping[str, Any] = field(compare=False)
    # With none, it is made by linking spans, or else it is the query in sql/ that has its name.
    tally: tallies.Tally | None = None

    @property
    def schema(self) -> dict[str, Any]:
        return {"minute": pl.Int32, **self.columns}

    @property
    def looks_back(self) -> bool:
        """A span is stored by its start and counted at its end, which may be in the next hour."""
        return "spans" in self.tables


_PLACE = dict.fromkeys(tallies.PLACE, pl.String)
# Three rollups are made together, so each of them reads both.
_LINKED = ("spans", "logs")
_OPERATION = dict.fromkeys(("component", "service", "location", "operation"), pl.String)
SPAN_MINUTES = Rollup(
    "span_minutes",
    ("spans",),
    "Spans, failures and durations for each component and minute.",
    {**_PLACE, "spans": pl.Int64, "failed": pl.Int64, "mean_us": pl.Float64, "max_us": pl.Int64},
)
OPERATION_MINUTES = Rollup(
    "operation_minutes",
    _LINKED,
    "Each operation's self time, first failures and peer, by minute.",
    {
        **_OPERATION,
        "outbound": pl.Boolean,
        "peer": pl.String,
        **dict.fromkeys(("spans", "failed_first", "timed"), pl.Int64),
        "self_us": pl.Float64,
        **dict.fromkeys(("requests", "unanswered", "retries"), pl.Int64),
        "queued_us": pl.Float64,
        "other_service": pl.String,
        "self_times": pl.List(pl.Struct({"key": pl.Int8, "value": pl.UInt64})),
    },
)
SPAN_SHAPES = Rollup(
    "span_shapes",
    _LINKED,
    "Each operation's spans by their children and log lines.",
    {**_OPERATION, "children": pl.Int32, "log_lines": pl.Int32, "spans": pl.Int64},
)
CALL_EDGES = Rollup(
    "call_edges",
    _LINKED,
    "Who calls whom each minute, and the time lost between them.",
    dict.fromkeys(
        ("caller", "caller_service", "caller_location", "callee", "callee_service", "callee_location"), pl.String
    )
    | {"calls": pl.Int64, "failed": pl.Int64, "duration_us": pl.Float64, "timed": pl.Int64, "gap_us": pl.Float64},
)
LOG_MINUTES = Rollup(
    "log_minutes",
    ("logs",),
    "Log lines for each component and minute, and errors by pattern.",
    {**_PLACE, "pattern": pl.String, "is_error": pl.Boolean, "lines": pl.Int64, "alarming": pl.Int64},
    tallies.LOGS,
)
METRIC_MINUTES = Rollup(
    "metric_minutes",
    ("metrics",),
    "Each metric series' mean, highest and last value, by minute.",
    {
        **_PLACE,
        **dict.fromkeys(tallies.SERIES, pl.String),
        "samples": pl.Int64,
        **dict.fromkeys(("mean", "max", "last"), pl.Float64),
        "last_us": pl.Int64,
    },
    tallies.METRICS,
)
POD_MINUTES = Rollup(
    "pod_minutes",
    ("objects",),
    "The pods that Kubernetes showed in each minute, each with the workload that owns it, and its Services and nodes.",
    _PLACE,
)
ROLLUPS = (SPAN_MINUTES, OPERATION_MINUTES, SPAN_SHAPES, CALL_EDGES, LOG_MINUTES, METRIC_MINUTES, POD_MINUTES)


def build(rollup: Rollup, reader: Reader, window: Window) -> Iterator[pl.DataFrame]:
    return _parts(rollup, reader, _lake_files(rollup, reader, window), window)


def read(rollup: Rollup, reader: Reader, window: Window) -> pl.DataFrame:
    return scan(rollup, reader, window).collect()


def scan(rollup: Rollup, reader: Reader, window: Window) -> pl.LazyFrame:
    """The window's rows, each with the time that it covers as `from_us` and `to_us`."""
    start = pl.col("minute").cast(pl.Int64) * 60_000_000
    return _minutes(rollup, reader, window).with_columns(
        from_us=start.clip(lower_bound=microseconds(window.start)),
        to_us=(start + 60_000_000).clip(upper_bound=microseconds(window.end)),
    )


def stored_rows(rollup: Rollup, files: Sequence[Path]) -> pl.LazyFrame:
    """An hour that an earlier release built lacks some columns until it is built again."""
    return pl.scan_parquet(list(files), glob=False, schema=rollup.schema, missing_columns="insert")


def _minutes(rollup: Rollup, reader: Reader, window: Window) -> pl.LazyFrame:
    """Whole minutes come from the stored rollup, and partial ones from the lake."""
    first, last = ceil(window.start, MINUTE), floor(window.end, MINUTE)
    if first >= last:
        return _from_lake(rollup, reader, window)
    parts = []
    if window.start < first:
        parts.append(_from_lake(rollup, reader, Window(window.start, first)))
    if stored := reader.files(rollup.name, Window(first, last).hours()):
        inside = pl.col("minute").is_between(minute_number(first), minute_number(last), closed="left")
        parts.append(stored_rows(rollup, stored).filter(inside))
    if last < window.end:
        parts.append(_from_lake(rollup, reader, Window(last, window.end)))
    return pl.concat(parts) if parts else pl.LazyFrame(schema=rollup.schema)


def _from_lake(rollup: Rollup, reader: Reader, window: Window) -> pl.LazyFrame:
    files = tuple(path for paths in _lake_files(rollup, reader, window).values() for path in paths)
    if not (kept := _kept(rollup.name, files, window)):
        kept.append(pl.concat(build(rollup, reader, window)))
    return kept[0].lazy()


@lru_cache(maxsize=4 * len(ROLLUPS))
def _kept(name: str, files: tuple[Path, ...], window: Window) -> list[pl.DataFrame]:
    """An answer and then its report read the same four partial minutes. A file's name holds its hash."""
    return []


def _lake_files(rollup: Rollup, reader: Reader, window: Window) -> dict[str, list[Path]]:
    reach = Window(window.start - HOUR, window.end) if rollup.looks_back else window
    return {table: reader.files(table, reach.hours()) for table in rollup.tables}


def _parts(rollup: Rollup, reader: Reader, inputs: dict[str, list[Path]], window: Window) -> Iterator[pl.DataFrame]:
    bounds, table = (microseconds(window.start), microseconds(window.end)), rollup.tables[0]
    if rollup.tally:
        return streaming.minutes(rollup.tally, inputs.get(table, []), TABLES[table].schema, bounds)
    if rollup is POD_MINUTES:
        return iter([_by_query(rollup, reader.db, inputs[table], bounds)])
    if rollup is SPAN_MINUTES:
        paths = sorted({each.path for each in streaming.reaching(inputs[table], bounds)})
        return iter([_by_query(rollup, reader.db, paths, bounds)])
    parts = joining.minutes(rollup.name, inputs, bounds) or [pl.DataFrame(schema=rollup.schema)]
    rows = (part.select(list(rollup.schema)).cast(pl.Schema(rollup.schema)) for part in parts)
    return (each.sort(pl.exclude("self_times"), nulls_last=True) for each in rows)


def _by_query(rollup: Rollup, db: Database, paths: Sequence[Path], bounds: tuple[int, int]) -> pl.DataFrame:
    if not paths:
        return pl.DataFrame(schema=rollup.schema)
    db.bind_files(rollup.tables[0], paths, TABLES[rollup.tables[0]].schema)
    return db.frame(named_text(__package__, f"sql/{rollup.name}.sql"), {"from_us": bounds[0], "to_us": bounds[1]})
