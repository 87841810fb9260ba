"""Puts Dagster's record of runs right after a process has died, so that their work is taken up again."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg

from resources.lake.home import Home

Status = dg.DagsterRunStatus
# On a run that the investigator carries out in its own process.
WARM_TAG = "ontoscope/warm"
RESUMED_TAG = "ontoscope/resumed"
MAX_RESUMES = 5
RECENT = timedelta(minutes=2)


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
    running = instance.get_runs(dg.RunsFilter(statuses=[Status.STARTED]))
    silent = [run for run in running if not home.store.is_locked(_lock_of(home, run.run_id))]
    for run in (run for run in silent if run.run_id in suspects):
        instance.report_run_failed(run, "The run's process is gone.")
        _lock_of(home, run.run_id).unlink(missing_ok=True)
    return {run.run_id for run in silent} - {*suspects}


def fail_unstarted_runs(instance: dg.DagsterInstance) -> None:
    """For when no daemon is running on a single machine: these were launched by one that is gone."""
    for run in instance.get_runs(dg.RunsFilter(statuses=[Status.STARTING])):
        instance.report_run_failed(run, "The daemon stopped before the run started.")


def warm_runs(instance: dg.DagsterInstance) -> Sequence[dg.DagsterRun]:
    unfinished = [Status.NOT_STARTED, Status.STARTED, Status.CANCELING]
    return instance.get_runs(dg.RunsFilter(statuses=unfinished, tags={WARM_TAG: "true"}))


def fail_warm_runs(instance: dg.DagsterInstance) -> None:
    """For when no investigator is running."""
    for run in warm_runs(instance):
        instance.report_run_failed(run, "The investigator stopped before the run ended.")


def resume_backfills(instance: dg.DagsterInstance, recent: bool = True) -> None:
    """Puts a backfill's failed runs back in the queue. They skip what they have built.

    Dagster's own retry is a new run, and the backfill would still end as failed for the old one.
    """
    failed = dg.RunsFilter(statuses=[Status.FAILURE], updated_after=datetime.now(UTC) - RECENT if recent else None)
    for run in filter(_may_resume, instance.get_runs(failed, limit=200)):
        if not (backfill := instance.get_backfill(run.tags["dagster/backfill"])):
            continue
        states = type(backfill.status)
        # The daemon saw the failure first.
        has_just_ended = time.time() - (backfill.backfill_end_timestamp or 0) < RECENT.total_seconds()
        is_reopened = backfill.status is states.COMPLETED_FAILED and has_just_ended
        if is_reopened or backfill.status is states.REQUESTED:
            instance.add_run_tags(run.run_id, {RESUMED_TAG: str(int(run.tags.get(RESUMED_TAG, 0)) + 1)})
            instance.report_dagster_event(dg.DagsterEvent.job_enqueue(run), run.run_id)
        if is_reopened:
            instance.update_backfill(backfill.with_status(states.REQUESTED))  # type: ignore[no-untyped-call]


def _may_resume(run: dg.DagsterRun) -> bool:
    """Not if Dagster is retrying it, nor if its facts were refused, as they would be again."""
    is_settled = run.tags.get("dagster/will_retry") == "true" or run.tags.get("dagster/max_retries") == "0"
    return "dagster/backfill" in run.tags and not is_settled and int(run.tags.get(RESUMED_TAG, 0)) < MAX_RESUMES


def _lock_of(home: Home, run_id: str) -> Path:
    return home.store.root / "dagster" / "running" / f"{run_id}.lock"
