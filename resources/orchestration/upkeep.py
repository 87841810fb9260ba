"""Looks after Dagster's record of runs while `ontoscope up` is running."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import Path

import dagster as dg

from resources.lake.home import Home
from resources.orchestration.history import latest_materializations
from resources.orchestration.instance import dagster_home

# On runs that are launched every few minutes. A later run nearly always records the same partitions.
ROUTINE_TAG = "ontoscope/routine"
ROUTINE_RUNS_KEPT = timedelta(hours=6)
RUNS_A_PASS = 200


@contextmanager
def sign_of_life(home: Home, run_id: str) -> Iterator[None]:
    """A lock, which the system releases however the run's process ends."""
    with home.store.locked(path := _lock_of(home, run_id)):
        yield
    path.unlink(missing_ok=True)


def fail_dead_runs(home: Home, instance: dg.DagsterInstance, suspects: Collection[str]) -> set[str]:
    """A killed run would hold its place in the queue for hours. Returns the suspects for the next call.

    A run is without its lock for a moment at either end, so it must be found that way twice.
    """
    running = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))
    silent = [run for run in running if not home.store.is_locked(_lock_of(home, run.run_id))]
    for run in (run for run in silent if run.run_id in suspects):
        instance.report_run_failed(run, "The run's process is gone.")
        _lock_of(home, run.run_id).unlink(missing_ok=True)
    return {run.run_id for run in silent}


def fail_unstarted_runs(instance: dg.DagsterInstance) -> None:
    """For when no daemon is running on a single machine: these were launched by one that is gone."""
    for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTING])):
        instance.report_run_failed(run, "Ontoscope stopped before the run started.")


def forget_routine_runs(home: Home, instance: dg.DagsterInstance, seconds: float) -> int:
    """For about that long. Returns how many were deleted."""
    deadline, deleted = time.monotonic() + seconds, 0
    done = [dg.DagsterRunStatus.SUCCESS]
    old = dg.RunsFilter(statuses=done, tags={ROUTINE_TAG: "true"}, updated_before=datetime.now(UTC) - ROUTINE_RUNS_KEPT)
    for run in takewhile(lambda _: time.monotonic() < deadline, instance.get_runs(old, limit=RUNS_A_PASS)):
        if _holds_latest(instance, run.run_id):
            instance.add_run_tags(run.run_id, {ROUTINE_TAG: "kept"})
            continue
        instance.delete_run(run.run_id)
        # Dagster empties a run's own database, and leaves the file.
        for path in dagster_home(home).glob(f"history/runs/{run.run_id}.db*"):
            path.unlink(missing_ok=True)
        deleted += 1
    return deleted


def _holds_latest(instance: dg.DagsterInstance, run_id: str) -> bool:
    """Deleting a run deletes its events, so a partition that it was the last to build would show as never built."""
    built: dict[dg.AssetKey, set[str | None]] = defaultdict(set)
    for entry in instance.all_logs(run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION):
        if entry.asset_materialization:
            built[entry.asset_materialization.asset_key].add(entry.asset_materialization.partition)
    return any(
        record.run_id == run_id
        for asset, keys in built.items()
        for record in latest_materializations(instance, asset, [key for key in keys if key]).values()
    )


def _lock_of(home: Home, run_id: str) -> Path:
    return home.store.root / "dagster" / "running" / f"{run_id}.lock"
