"""Lake files through the minute rollups, beside two plain ways and beside decoding alone."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import cycle, groupby
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
from polars.testing import assert_frame_equal

from observability_assets.rollups import log_lines
from observability_assets.rollups.rollups import LOG_MINUTES, METRIC_MINUTES, SPAN_MINUTES, Rollup
from observability_assets.rollups.streaming import merged, tallied
from resources.config.errors import InputError
from resources.lake.database import as_text, named_text
from resources.lake.row_groups import RowGroup

# It takes the row groups of some whole files, and gives one merged result.
Side = Callable[[Sequence[RowGroup]], Any]
ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Contest:
    rollup: Rollup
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
        SPAN_MINUTES,
        ("time", "component", "duration_us"),
        "count(*) AS spans, sum(duration_us)::BIGINT AS total_us, max(duration_us) AS max_us",
        "sum(spans), sum(total_us), max(max_us)",
        ("component",),
        (pl.sum("spans"), pl.max("max_us").fill_null(0)),
    ),
    "logs": Contest(
        LOG_MINUTES,
        ("time", "component", "message"),
        f"count(*) AS lines, count_if(regexp_matches(message, '(?i){log_lines.ALARMING}'))::BIGINT AS alarming",
        "sum(lines), sum(alarming)",
        ("minute", "component"),
        (pl.sum("lines"), pl.sum("alarming")),
    ),
    "metrics": Contest(
        METRIC_MINUTES,
        ("time", "component", "metric", "value"),
        "metric, count(value) AS samples, sum(value) AS total, max(value) AS max",
        "metric, sum(samples), sum(total), max(max)",
        ("minute", "component", "metric"),
        (pl.max("max"), (pl.sum("total") / pl.sum("samples")).alias("mean")),
    ),
}


def sides(table: str, threads: Executor, workers: int) -> dict[str, Side]:
    contest, db = CONTESTS[table], _database(workers)
    names, by_group = [name for name in contest.columns if name in ("component", "metric")], _baseline(contest)
    others = [name for name in contest.columns if name not in names]

    def baseline(groups: Sequence[RowGroup]) -> object:
        db.register("parts", pa.concat_tables(threads.map(by_group, groups)))
        return db.sql(f"SELECT component, minute, {contest.merging} FROM parts GROUP BY ALL").to_arrow_table()

    def on_files(query: str, groups: Sequence[RowGroup], **parameters: int) -> pa.Table:
        paths = sorted({str(each.path) for each in groups})
        db.read_parquet(paths, hive_partitioning=False).create_view(table)
        rows: pa.Table = db.sql(query, params=parameters).to_arrow_table()
        return rows

    def ours(groups: Sequence[RowGroup]) -> pa.Table:
        if tally := contest.rollup.tally:
            return merged(tally, list(threads.map(partial(tallied, tally), groups)))
        query = named_text("observability_assets.rollups", f"sql/{contest.rollup.name}.sql")
        return on_files(query, groups, from_us=0, to_us=2**62)

    return {
        "ours": ours,
        "duckdb": partial(on_files, _query(contest)),
        "baseline": baseline,
        "decode": lambda groups: sum(map(len, threads.map(lambda each: each.read(others, names), groups))),
    }


def check(table: str, groups: Sequence[RowGroup]) -> None:
    """On the first of the files."""
    contest, first = CONTESTS[table], [each for each in groups if each.path == groups[0].path]
    with ThreadPoolExecutor(1) as thread:
        found = (as_text(pl.DataFrame(sides(table, thread, 1)[name](first))) for name in ("ours", "duckdb"))
        results = [each.group_by(contest.keys).agg(contest.measures).drop_nulls().sort(contest.keys) for each in found]
    try:
        assert_frame_equal(*results, check_dtypes=False, rel_tol=1e-9)
    except AssertionError:
        raise InputError(f"the rollup of {first[0].path} differs from the baseline's; please report this") from None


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
        own.db.register(contest.rollup.tables[0], group.read(contest.columns))
        result: pa.Table = own.db.sql(_query(contest)).to_arrow_table()
        return result

    return work


def _query(contest: Contest) -> str:
    """With plain arithmetic, since `date_trunc` on a time with a zone is several times slower."""
    keys = "component, epoch_us(time) // 60000000 AS minute"
    return f"SELECT {keys}, {contest.baseline} FROM {contest.rollup.tables[0]} GROUP BY ALL"


def _database(threads: int) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": threads})
