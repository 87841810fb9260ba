"""Lake files through the minute rollups, beside two plain ways and beside decoding alone."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import cycle, groupby

import duckdb
import polars as pl
import pyarrow as pa
from polars.testing import assert_frame_equal

from observability_assets.rollups import log_lines, tallies
from observability_assets.rollups.streaming import merged, tallied
from resources.config.errors import InputError
from resources.lake.database import as_text
from resources.lake.row_groups import RowGroup

# It takes the row groups of some whole files, and gives one merged result.
Side = Callable[[Sequence[RowGroup]], object]
ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Contest:
    tally: tallies.Tally
    # What the baseline reads, and what it makes of each component and minute.
    columns: tuple[str, ...]
    baseline: str
    # How its row groups' results are merged.
    merging: str
    # The two results, summed up alike.
    keys: tuple[str, ...]
    measures: tuple[pl.Expr, ...]


CONTESTS = {
    # Ours counts a span in the minute in which it ends, so the two are compared by component.
    "spans": Contest(
        tallies.SPANS,
        ("time", "component", "duration_us"),
        "count(*) AS spans, sum(duration_us)::BIGINT AS total_us, max(duration_us) AS max_us",
        "sum(spans), sum(total_us), max(max_us)",
        ("component",),
        (pl.sum("spans"), pl.max("max_us").fill_null(0), pl.sum("total_us").cast(pl.Float64)),
    ),
    "logs": Contest(
        tallies.LOGS,
        ("time", "component", "message"),
        f"count(*) AS lines, count_if(regexp_matches(message, '(?i){log_lines.ALARMING}'))::BIGINT AS alarming",
        "sum(lines), sum(alarming)",
        ("minute", "component"),
        (pl.sum("lines"), pl.sum("alarming")),
    ),
    "metrics": Contest(
        tallies.METRICS,
        ("time", "component", "metric", "value"),
        "metric, count(value) AS samples, sum(value) AS total, max(value) AS max",
        "metric, sum(samples), sum(total), max(max)",
        ("minute", "component", "metric"),
        (pl.max("max"), (pl.sum("total") / pl.sum("samples")).alias("mean")),
    ),
}


def sides(table: str, threads: Executor, workers: int) -> dict[str, Side]:
    contest, db = CONTESTS[table], _database(workers)
    names, by_group = [name for name in contest.columns if name in contest.tally.coded], _baseline(contest)
    others = [name for name in contest.columns if name not in names]

    def baseline(groups: Sequence[RowGroup]) -> object:
        db.register("parts", pa.concat_tables(threads.map(by_group, groups)))
        return db.sql(f"SELECT component, minute, {contest.merging} FROM parts GROUP BY ALL").to_arrow_table()

    def plain(groups: Sequence[RowGroup]) -> object:
        db.register("events", db.read_parquet(sorted({str(each.path) for each in groups}), hive_partitioning=False))
        return db.sql(_query(contest)).to_arrow_table()

    return {
        "ours": lambda groups: merged(contest.tally, list(threads.map(partial(tallied, contest.tally), groups))),
        "duckdb": plain,
        "baseline": baseline,
        "decode": lambda groups: sum(map(len, threads.map(lambda each: each.read(others, names), groups))),
    }


def check(table: str, groups: Sequence[RowGroup]) -> None:
    contest = CONTESTS[table]
    baseline = _baseline(contest)
    for group in groups:
        ours = as_text(pl.DataFrame(tallied(contest.tally, group)))
        theirs = pl.DataFrame(baseline(group))
        results = [
            each.group_by(contest.keys).agg(contest.measures).drop_nulls().sort(contest.keys) for each in (ours, theirs)
        ]
        try:
            assert_frame_equal(*results, check_dtypes=False, rel_tol=1e-9)
        except AssertionError:
            raise InputError(f"the rollup of {group.path} differs from the baseline's; please report this") from None


def rate(side: Side, groups: Sequence[RowGroup], seconds: float, seed: int) -> float:
    """Events a second. The files are taken a few at a time, and repeated until the time is up."""
    batches: list[list[RowGroup]] = [[]]
    for _, of_file in groupby(groups, lambda each: each.path):
        if sum(each.rows for each in batches[-1]) >= ROWS_AT_ONCE:
            batches.append([])
        batches[-1] += of_file
    queue, events, began = cycle(random.Random(seed).sample(batches, len(batches))), 0, time.perf_counter()
    while not events or time.perf_counter() - began < seconds:
        side(batch := next(queue))
        events += sum(each.rows for each in batch)
    return events / (time.perf_counter() - began)


def _baseline(contest: Contest) -> Callable[[RowGroup], pa.Table]:
    """Each worker has a DuckDB of its own, with one thread."""
    own = threading.local()

    def work(group: RowGroup) -> pa.Table:
        if not hasattr(own, "db"):
            own.db = _database(1)
        own.db.register("events", group.read(contest.columns))
        result: pa.Table = own.db.sql(_query(contest)).to_arrow_table()
        return result

    return work


def _query(contest: Contest) -> str:
    """With plain arithmetic, since `date_trunc` on a time with a zone is several times slower."""
    return f"SELECT component, epoch_us(time) // 60000000 AS minute, {contest.baseline} FROM events GROUP BY ALL"


def _database(threads: int) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": threads})
