"""An hour's update of the profiles of many simulated series, each with a sample a minute and two weeks of history."""

import argparse
import multiprocessing
import resource
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from observability_assets.baselines import profiles
from observability_assets.bench.load import land
from observability_assets.registry import GRAPH
from resources.config.clock import HOUR, floor, microseconds
from resources.lake.home import open_home
from resources.lake.partition import Draft
from resources.lake.tenant import open_lake
from tests.building import builder

NOW = floor(datetime.now(UTC), HOUR) - HOUR
STEPS = (profiles.HOURS, profiles.DAYS, profiles.PROFILES)
# Every series has a profile of its own, as no two pods share one.
SAMPLES = """
COPY (
    SELECT
        $start + minute * 60000000 AS time, 'service' || series // 100 AS component,
        'queue_length_' || series % 100 AS metric, 50 + hash(series, minute) % 1000 / 100 AS value
    FROM range($series) AS a(series), range(121) AS b(minute)
) TO $path (FORMAT parquet)
"""


def prepare(folder, series):
    """Two real hours. The history is copies of the second's summary."""
    with open_lake(open_home(folder)) as lake:
        tenant, path = lake.tenant_to_fill("simulated"), folder / "metrics.parquet"
        lake.db.run(SAMPLES, {"start": microseconds(NOW - 2 * HOUR), "series": series, "path": str(path)})
        land(tenant, "metrics", path)
        builder(tenant).refresh(GRAPH[profiles.DAYS], NOW)
        for wanted in {*profiles.DAY_INPUTS, *profiles.PROFILE_INPUTS}:
            rows = pl.read_parquet(tenant.file(wanted.asset, NOW))
            for hour in (each for each in wanted.hours_for([NOW]) if each != NOW):
                partition = tenant.partition(hour)
                copy = rows.with_columns(hour=hour - HOUR) if "hour" in rows.columns else rows.with_columns(hours=24)
                count = GRAPH[wanted.asset].schema.write([copy], draft := partition.draft())
                partition.commit([Draft.of(wanted.asset, draft, ".parquet", count, [])], set(), {}, NOW)


def update(folder):
    with open_lake(open_home(folder)) as lake:
        tenant = lake.tenant("simulated")
        for name in STEPS:
            began = time.perf_counter()
            builder(tenant, rebuild=True).materialize(GRAPH[name], NOW)
            seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
            print(f"{name}: {tenant.version(name, NOW).rows:,} rows in {seconds:.1f} s; peak so far {peak:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as scratch:
        # Each in a process of its own, so that the peak is the update's.
        for work, *more in ((prepare, parser.parse_args().series), (update,)):
            (process := multiprocessing.get_context("spawn").Process(target=work, args=(Path(scratch), *more))).start()
            process.join()
