"""Keeps Dagster's history of runs from growing for ever."""

import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any

import dagster as dg
import sqlalchemy as sa

from resources.lake.home import Home
from resources.orchestration.history import latest_materializations
from resources.orchestration.instance import dagster_home

# On runs that are launched every few minutes. A later run nearly always records the same partitions.
ROUTINE_TAG = "ontoscope/routine"
ROUTINE_RUNS_KEPT = timedelta(hours=6)
RUNS_KEPT = timedelta(days=7)
RUNS_A_PASS = 200
_FINISHED = [dg.DagsterRunStatus[name] for name in ("SUCCESS", "FAILURE", "CANCELED")]
_CHECKS = sa.table("asset_check_executions", sa.column("run_id"))
_EVENT_TAGS = sa.table("asset_event_tags", sa.column("event_id"))
_EVENTS = sa.table(
    "event_logs",
    *map(sa.column, ("id", "run_id", "asset_key", "dagster_event_type", "partition")),
    sa.column("timestamp", sa.DateTime),
)


def forget_routine_runs(home: Home, instance: dg.DagsterInstance, seconds: float) -> int:
    """For about that long. Returns how many were deleted."""
    done = [dg.DagsterRunStatus.SUCCESS]
    old = dg.RunsFilter(statuses=done, tags={ROUTINE_TAG: "true"}, updated_before=datetime.now(UTC) - ROUTINE_RUNS_KEPT)
    return _forget(home, instance, old, seconds)


def forget_old_runs(home: Home, instance: dg.DagsterInstance, seconds: float) -> int:
    """The same for runs of every kind. One that is kept is looked at again after as long."""
    old = dg.RunsFilter(statuses=_FINISHED, updated_before=datetime.now(UTC) - RUNS_KEPT)
    return _forget(home, instance, old, seconds)


def forget_runless_events(instance: dg.DagsterInstance) -> None:
    """Alerts and pages build outside any run. Those materializations go once they are old and a later one stands."""
    events, later = _EVENTS, _EVENTS.alias()
    before = datetime.now(UTC).replace(tzinfo=None) - ROUTINE_RUNS_KEPT
    is_old = (events.c.run_id == "") & (events.c.timestamp < before)
    same = [later.c[name] == events.c[name] for name in ("asset_key", "dagster_event_type", "partition")]
    superseded = sa.select(events.c.id).where(is_old, sa.exists().where(*same, later.c.id > events.c.id))
    with _events(instance).index_connection() as connection:
        connection.execute(_EVENT_TAGS.delete().where(_EVENT_TAGS.c.event_id.in_(superseded)))
        connection.execute(events.delete().where(events.c.id.in_(superseded.correlate(None))))
    # On SQLite there is a second copy, which nothing reads.
    if _events(instance).is_run_sharded:
        with _events(instance).run_connection("") as connection:
            connection.execute(events.delete().where(is_old))


def _forget(home: Home, instance: dg.DagsterInstance, old: dg.RunsFilter, seconds: float) -> int:
    deadline, deleted = time.monotonic() + seconds, list[str]()
    for run in takewhile(lambda _: time.monotonic() < deadline, instance.get_runs(old, limit=RUNS_A_PASS)):
        # The steps that somebody approved are a record, and not routine.
        if run.job_name == "run_fix" or _holds_latest(home, instance, run.run_id):
            # A tag counts as an update.
            instance.add_run_tags(run.run_id, {ROUTINE_TAG if ROUTINE_TAG in run.tags else "ontoscope/history": "kept"})
            continue
        instance.delete_run(run.run_id)
        # Dagster empties a run's own database, and leaves the file and the run's output.
        folder = dagster_home(home)
        for suffix in ("db", "db-wal", "db-shm"):
            (folder / "history" / "runs" / f"{run.run_id}.{suffix}").unlink(missing_ok=True)
        shutil.rmtree(folder / "storage" / run.run_id, ignore_errors=True)
        deleted.append(run.run_id)
    if deleted:
        # It leaves the results of the run's checks too.
        with _events(instance).index_connection() as connection:
            connection.execute(_CHECKS.delete().where(_CHECKS.c.run_id.in_(deleted)))
    return len(deleted)


def _events(instance: dg.DagsterInstance) -> Any:
    """Dagster has no call for these deletions. Its version is pinned, and tests cover them."""
    return instance.event_log_storage


def _holds_latest(home: Home, instance: dg.DagsterInstance, run_id: str) -> bool:
    """Deleting a run deletes its events, so a partition that it was the last to build would show as never built."""
    built: dict[dg.AssetKey, set[str]] = defaultdict(set)
    for asset, key in _materialized(instance, run_id):
        if not _has_expired(home, key):
            built[asset].add(key)
    return any(
        record.run_id == run_id
        for asset, keys in built.items()
        for record in latest_materializations(instance, asset, list(keys)).values()
    )


def _materialized(instance: dg.DagsterInstance, run_id: str) -> Iterator[tuple[dg.AssetKey, str]]:
    for entry in instance.all_logs(run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION):
        if (built := entry.asset_materialization) and built.partition:
            yield built.asset_key, built.partition


def _has_expired(home: Home, key: str) -> bool:
    """Whether it is an hour that retention has deleted, or an incident of one, whose id begins with its day."""
    hour, _, rest = key.rpartition("|")
    tenant, _, incident = rest.partition(":")
    day = (hour.replace("-", "") or incident)[:8]
    days = settings.retention_days if day and (settings := home.settings.tenants.get(tenant)) else None
    return bool(days and day < f"{datetime.now(UTC) - timedelta(days=days):%Y%m%d}")
