"""Slicing five simulated minutes of a million spans with 20 attributes, where one customer fails on one service."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from observability_assets import on_demand
from observability_assets.bench.load import Load, land
from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.slicing import sliced
from observability_assets.ranking.window import Question, answer_from, examine
from resources.config.clock import MINUTE, Window, microseconds
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from tests.benchmarks.attribute_cost import KEYS

RUNS = 5
# The hour is squeezed into ten minutes: five of baseline, then the window.
SQUEEZED = """
SELECT
    * REPLACE (
        {start} + (min(time) OVER (PARTITION BY trace_id) - {start}) // 6
            + time - min(time) OVER (PARTITION BY trace_id) AS time,
        if(service = 'service12' AND kind = 'server' AND time >= {start} + 1800e6
            AND hash(trace_id, 'app.customer') % 20 = 7, 'error', status) AS status
    ),
    {attributes}
FROM read_csv($bare, types = {{trace_id: 'TEXT', span_id: 'TEXT', parent_id: 'TEXT'}})
"""
# The simplest rival counts failures for each value of each key. It tries no combinations, and judges nothing.
COUNTED = """
SELECT service, key, value, count(*), count_if(failed)
FROM (
    SELECT service, failed, unnest(map_entries(json_transform(attributes, '"MAP(TEXT, TEXT)"')), recursive := true)
    FROM read_parquet($files) WHERE time >= $start
)
GROUP BY ALL
"""


def write(db, load, folder):
    load.write(db, "spans", bare := folder / "bare.csv")
    values = {key: f"hash(span_id, '{key}') % {count}" for key, count in KEYS.items()}
    values["app.customer"] = "hash(trace_id, 'app.customer') % 20"
    # An address would make each value a dependency.
    names = {key: key.replace("server.", "app.server.") for key in values}
    attributes = ", ".join(f"'value-' || {value} AS \"attributes.{names[key]}\"" for key, value in values.items())
    query = SQUEEZED.format(start=microseconds(load.hour), attributes=attributes)
    db.run(f"COPY ({query}) TO $path (FORMAT parquet)", {"bare": str(bare), "path": str(folder / "spans.parquet")})
    return folder / "spans.parquet"


def median_seconds(work):
    times = []
    for _ in range(RUNS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return f"{statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"


def main(folder, spans):
    load = Load(2 * spans)
    window = Window(load.hour + 5 * MINUTE, load.hour + 10 * MINUTE)
    question = Question(comparison_of(window, Window(load.hour, window.start)))
    with open_lake(open_home(folder / "home")) as lake:
        tenant = lake.tenant_to_fill("simulated")
        land(tenant, "spans", write(lake.db, load, folder))
        on_demand.evidence_for(tenant, [question])
        found = examine(tenant, question)
        print("First cause:", *((each.service, each.scope) for each in answer_from(tenant, question, found).causes[:1]))
        signals = [each for each in found.signals if each not in found.sliced.signals]
        slicing = tenant, found.telemetry, question.comparison, signals, found.context.changes
        print("Slicing:", median_seconds(lambda: sliced(*slicing)))
        print("The whole ranking:", median_seconds(lambda: answer_from(tenant, question, examine(tenant, question))))
        files = {"files": list(map(str, tenant.files("spans", tenant.hours()))), "start": window.start}
        print("Counting each key's values in DuckDB:", median_seconds(lambda: lake.db.frame(COUNTED, files)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().spans)
