"""How fast routine harvests are deleted from Dagster's history."""

import os
import tempfile
import time
from datetime import timedelta

RUNS = 30


def main():
    from observability_assets.definitions import defs
    from resources.lake.home import open_home
    from resources.lake.tenant import open_lake
    from resources.orchestration import partitions, upkeep
    from resources.orchestration.instance import open_instance
    from tests.telemetry import T0, call, land

    with open_lake(home := open_home()) as lake, open_instance(home) as instance:
        land(lake.tenant_to_fill("shop"), spans=call(0, "web", "db"))
        instance.add_dynamic_partitions("tenants", ["shop"])
        quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
        for _ in range(RUNS):
            defs.resolve_job_def(partitions.HARVEST_JOB).execute_in_process(
                quiet, instance, partitions.key_of("shop", T0), tags={upkeep.ROUTINE_TAG: "true"}
            )
        upkeep.ROUTINE_RUNS_KEPT, began = timedelta(0), time.perf_counter()
        deleted = upkeep.forget_routine_runs(home, instance, seconds=600)
        print(f"{deleted} of {RUNS} runs deleted, at {deleted / (time.perf_counter() - began):.1f} a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ONTOSCOPE_HOME"] = folder
        main()
