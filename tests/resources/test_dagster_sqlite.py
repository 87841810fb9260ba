import gc

import dagster as dg

from resources.orchestration.instance import open_instance


def test_a_long_lived_process_keeps_only_its_latest_runs_databases_open(home):
    # A process that has been running for a while seldom collects all its garbage.
    gc.disable()
    try:
        with open_instance(home) as instance:
            for _ in range(7):
                instance.report_engine_event("Started", instance.add_run(dg.DagsterRun("job")))
        assert 0 < len(list(home.path.glob("dagster/history/runs/*.db-wal"))) <= 4
    finally:
        gc.enable()
