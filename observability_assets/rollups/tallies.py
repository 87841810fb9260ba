"""What one row group of logs or metrics adds to its minutes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from observability_assets.rollups import log_lines
from observability_assets.rollups.grouping import Groups, How

PLACE = ("component", "service", "node", "location")
SERIES = ("metric", "series", "unit", "type")
MINUTE_US = 60_000_000
# A span is known when it ends. One that lasts longer is counted after an hour, as in span_macros.sql.
MAX_US = 60 * MINUTE_US
# From one microsecond up to another. With none, every row counts.
Bounds = tuple[int, int] | None
Rows = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Tally:
    # Those that are read as dictionary codes, and the others.
    coded: tuple[str, ...]
    columns: tuple[str, ...]
    count: Callable[[Rows, Bounds], pa.Table]
    # How two row groups' measures of one minute combine, and the rollup's columns after its minute and place.
    merge: Mapping[str, How]
    result: tuple[str | pl.Expr, ...]


def _logs(rows: Rows, bounds: Bounds) -> pa.Table:
    rows, times = _within(rows, _microseconds(rows), bounds)
    patterns, alarming = log_lines.sorted_out(rows["message"], rows["level"])
    groups = Groups(times // MINUTE_US, {**{name: rows[name] for name in PLACE}, "pattern": patterns})
    return groups.table(lines=groups.count(), alarming=groups.count(pa.array(alarming)))


def _metrics(rows: Rows, bounds: Bounds) -> pa.Table:
    if rows["value"].null_count:
        rows = _kept(rows, rows["value"].is_valid())
    rows, times = _within(rows, _microseconds(rows), bounds)
    groups = Groups(times // MINUTE_US, {name: rows[name] for name in (*PLACE, *SERIES)})
    values = np.asarray(rows["value"])
    # The lake is in order of time.
    lasts = {"last": groups.reduce("last", values), "last_us": groups.reduce("last", times)}
    return groups.table(
        samples=groups.count(), total=groups.reduce("sum", values), max=groups.reduce("max", values), **lasts
    )


def _microseconds(rows: Rows) -> NDArray[np.int64]:
    return np.asarray(rows["time"].view(pa.int64()))


def _within(rows: Rows, times: NDArray[np.int64], bounds: Bounds) -> tuple[Rows, NDArray[np.int64]]:
    if not bounds or (inside := (times >= bounds[0]) & (times < bounds[1])).all():
        return rows, times
    return _kept(rows, pa.array(inside)), times[inside]


def _kept(rows: Rows, mask: Any) -> Rows:
    return {name: column.filter(mask) for name, column in rows.items()}


LOGS = Tally(
    coded=(*PLACE, "level"),
    columns=("time", "message"),
    count=_logs,
    merge={"lines": "sum", "alarming": "sum"},
    result=(pl.col("pattern").fill_null(""), pl.col("pattern").is_not_null().alias("is_error"), "lines", "alarming"),
)
METRICS = Tally(
    coded=(*PLACE, *SERIES),
    columns=("time", "value"),
    count=_metrics,
    merge={"samples": "sum", "total": "sum", "max": "max", "last": "last", "last_us": "last"},
    # The last sample and its time give a counter's rate.
    result=(*SERIES, "samples", (pl.col("total") / pl.col("samples")).alias("mean"), "max", "last", "last_us"),
)
