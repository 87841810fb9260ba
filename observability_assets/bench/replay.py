"""Shuffled row groups through the minute rollups, beside a plain baseline and beside decoding alone."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import cycle

import duckdb
import polars as pl
import pyarrow as pa
from polars.testing import assert_frame_equal

from observability_assets.rollups import log_lines, tallies
from observability_assets.rollups.streaming import tallied
from resources.config.errors import InputError
from resources.lake.database import as_text
from resources.lake.row_groups import RowGroup

Work = Callable[[RowGroup], pa.Table]


@dataclass(frozen=True)
class Contest:
    tally: tallies.Tally
    # What the baseline reads, and what it makes of each component and minute.
    columns: tuple[str, ...]
    baseline: str
    # The two results, summed up alike.
    keys: tuple[str, ...]
    measures: tuple[pl.Expr, ...]


CONTESTS = {
    # Ours counts a span in the minute in which it ends, so the two are compared by component.
    "spans": Contest(
        tallies.SPANS,
        ("time", "component", "duration_us"),
        "count(*) AS spans, avg(duration_us) AS mean_us, max(duration_us) AS max_us",
        ("component",),
        (pl.sum("spans"), pl.max("max_us").fill_null(0), pl.sum("total_us").cast(pl.Float64)),
    ),
    "logs": Contest(
        tallies.LOGS,
        ("time", "component", "message"),
        f"count(*) AS lines, count_if(regexp_matches(message, '(?i){log_lines.ALARMING}'))::BIGINT AS alarming",
        ("minute", "component"),
        (pl.sum("lines"), pl.sum("alarming")),
    ),
    "metrics": Contest(
        tallies.METRICS,
        ("time", "component", "metric", "value"),
        "metric, avg(value) AS mean, max(value) AS max",
        ("minute", "component", "metric"),
        (pl.max("max"), (pl.sum("total") / pl.sum("samples")).alias("mean")),
    ),
}
# The check asks the baseline for these too, to weigh its means. They are not timed.
_WEIGHTS = {
    "spans": ", avg(duration_us) * count(duration_us) AS total_us",
    "logs": "",
    "metrics": ", avg(value) * count(value) AS total, count(value) AS samples",
}


def sides(table: str) -> dict[str, Work]:
    contest = CONTESTS[table]
    names = [name for name in contest.columns if name in contest.tally.coded]
    return {
        "ours": lambda group: tallied(contest.tally, group),
        "baseline": _baseline(contest.columns, contest.baseline),
        "decode": lambda group: group.read([name for name in contest.columns if name not in names], names),
    }


def check(table: str, groups: Sequence[RowGroup]) -> None:
    contest = CONTESTS[table]
    baseline = _baseline(contest.columns, contest.baseline + _WEIGHTS[table])
    for group in groups:
        ours = as_text(pl.DataFrame(tallied(contest.tally, group)))
        theirs = pl.DataFrame(baseline(group)).with_columns(pl.col("minute").dt.epoch("s") // 60)
        results = [
            each.group_by(contest.keys).agg(contest.measures).drop_nulls().sort(contest.keys) for each in (ours, theirs)
        ]
        try:
            assert_frame_equal(*results, check_dtypes=False, rel_tol=1e-9)
        except AssertionError:
            raise InputError(f"the rollup of {group.path} differs from the baseline's; please report this") from None


def rate(work: Work, groups: Sequence[RowGroup], threads: Executor, workers: int, seconds: float, seed: int) -> float:
    """Events a second. The row groups are repeated until the time is up."""
    queue, lock, began = cycle(random.Random(seed).sample(groups, len(groups))), threading.Lock(), time.perf_counter()

    def replay(_: int) -> float:
        events, took = 0, 0.0
        while not events or took < seconds:
            with lock:
                group = next(queue)
            work(group)
            events, took = events + group.rows, time.perf_counter() - began
        return events / took

    return sum(threads.map(replay, range(workers)))


def _baseline(columns: Sequence[str], measures: str) -> Work:
    """Each worker has a DuckDB of its own, with one thread."""
    own = threading.local()

    def work(group: RowGroup) -> pa.Table:
        if not hasattr(own, "db"):
            own.db = duckdb.connect(config={"threads": 1})
            own.db.execute("SET TimeZone = 'UTC'")
        own.db.register("events", group.read(columns))
        query = f"SELECT component, date_trunc('minute', time) AS minute, {measures} FROM events GROUP BY ALL"
        result: pa.Table = own.db.sql(query).to_arrow_table()
        return result

    return work
