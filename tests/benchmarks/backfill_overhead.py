"""Dagster's cost for each partition of a day's backfill, in process and through the daemon."""

import os
import tempfile
import time

HOURS = 24
RUNS = "{ runsOrError { ... on Runs { results { creationTime endTime tags { key } } } } }"


def filled(lake, name):
    from tests.telemetry import call, land, line, series

    minutes = range(0, HOURS * 60, 10)
    land(
        tenant := lake.tenant_to_fill(name),
        spans=[each for n in minutes for each in call(n, "web", "db")],
        logs=[line(n, "db", "fine") for n in minutes],
        metrics=series("db", "cpu", [4] * HOURS * 60),
    )
    return tenant


def main():
    from resources.lake.home import open_home
    from resources.lake.tenant import open_lake

    with open_lake(open_home()) as lake:
        here, there = filled(lake, "here"), filled(lake, "there")
        # The partitions are defined at import, from the hours that the home has.
        from observability_assets.runs import materialize
        from resources.orchestration.partitions import key_of
        from tests.servers import wait_for
        from tests.services import stack

        steps, began = [], time.perf_counter()
        materialize(here, here.hours(), on_step=steps.append)
        whole, ours = time.perf_counter() - began, sum(step.ended - step.began for step in steps)
        print(f"In process: {whole:.1f} s, of which our code {ours:.1f} s; {(whole - ours) / HOURS:.2f} s a partition")
        with stack.up() as up:
            wait_for(up.backfill([key_of(there.name, hour) for hour in there.hours()]), seconds=900, pause=2)
            runs = [run for run in up.graphql(RUNS)["results"] if {"key": "dagster/backfill"} in run["tags"]]
        whole = max(run["endTime"] for run in runs) - min(run["creationTime"] for run in runs)
        print(f"Through the daemon: {len(runs)} runs in {whole:.1f} s; {(whole - ours) / HOURS:.2f} s a partition")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["ONTOSCOPE_HOME"] = home
        main()
