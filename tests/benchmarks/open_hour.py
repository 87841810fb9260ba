"""What one more minute of data costs to harvest, at minute 5 and at minute 55 of an hour that follows a full one."""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import polars as pl

from observability_assets.bench.load import TABLES, Load, land
from observability_assets.bench.pipeline import Meter, harvest
from resources.config.clock import HOUR, MINUTE, microseconds
from resources.lake.home import open_home
from resources.lake.tenant import open_lake


def arrive(tenant, folder, load, start, end):
    bounds = (microseconds(load.hour + minute * MINUTE) for minute in (start, end))
    inside = pl.col("time").cast(pl.Int64).is_between(*bounds, closed="left")
    for table in TABLES:
        pl.scan_csv(folder / f"{table}.csv", infer_schema=False).filter(inside).sink_csv(part := folder / "part.csv")
        land(tenant, table, part)
    meter, began = Meter(), time.process_time()
    seconds = {"all": harvest(tenant, meter), "all, in CPU": time.process_time() - began}
    return {**{stage: meter.seconds(stage) for stage in meter.stretches}, **seconds}


def simulate(db, folder, load):
    for table in TABLES:
        load.write(db, table, folder / f"{table}.csv")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=4_000_000, help="in an hour")
    load = Load(parser.parse_args().spans)
    with tempfile.TemporaryDirectory() as name:
        os.environ["ONTOSCOPE_HOME"] = str((folder := Path(name)) / "home")
        with open_lake(open_home()) as lake:
            tenant, before = lake.tenant_to_fill("simulated"), replace(load, hour=load.hour - HOUR)
            simulate(lake.db, folder, before)
            arrive(tenant, folder, before, 0, 60)
            simulate(lake.db, folder, load)
            _, early, _, late = (arrive(tenant, folder, load, *each) for each in ((0, 4), (4, 5), (5, 54), (54, 55)))
    print(f"{'Seconds':16} minute 5  minute 55")
    for stage in late:
        print(f"{stage:16} {early.get(stage, 0):8.2f} {late[stage]:10.2f}")
