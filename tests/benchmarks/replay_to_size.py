"""`bench replay` on a tenant's busiest hours, repeated to a million rows each so that the row groups are full."""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from observability_assets.bench.load import TABLES
from resources.lake.tenant import open_tenant
from tests.commands import ONTOSCOPE

ROWS, HOUR_US = 1_000_000, 3600 * 10**6


def repeated(rows):
    """Each copy is turned round the hour by an amount of its own, or it would compress to nothing."""
    us, draw = pl.col("time").dt.epoch("us"), random.Random(0)
    if "failed" in rows.columns:
        rows = rows.with_columns(status=pl.when("failed").then(pl.lit("error")).otherwise(pl.lit("ok")))
    return pl.concat(
        rows.with_columns(
            pl.col("^trace_id$") + f"-{copy}", time=us // HOUR_US * HOUR_US + (us + draw.randrange(HOUR_US)) % HOUR_US
        )
        for copy in range(ROWS // len(rows) + 1)
    )


if __name__ == "__main__":
    with open_tenant(sys.argv[1]) as tenant, tempfile.TemporaryDirectory() as home:

        def call(*arguments):
            command = [ONTOSCOPE, *arguments, "--tenant", "repeated"]
            subprocess.run(command, env={**os.environ, "ONTOSCOPE_HOME": home}, check=True)

        for table in TABLES:
            hours = (tenant.files(table, [hour]) for hour in tenant.hours())
            busiest = max(map(pl.read_parquet, filter(None, hours)), key=len)
            repeated(busiest).write_parquet(path := Path(home, f"{table}.parquet"))
            call("ingest", "--format", table, path)
        call("bench", "replay", "--seconds", "5")
