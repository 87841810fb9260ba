import json
import time
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime

import dagster as dg

from resources.config.clock import HOUR, Window, floor
from resources.lake import inbox
from resources.lake.tenant import Tenant
from resources.orchestration import partitions
from resources.orchestration.plan import Plan
from resources.orchestration.upkeep import ROUTINE_TAG
from sensors.launching import IN_FLIGHT, LIVE_PRIORITY, RETRIED, last_run, run_key, sparing_others, tenants_of

# After a longer stop, the rest is for a backfill.
MAX_CATCH_UP = 24 * HOUR
MAX_HOURS = 48
# Dagster gives up on a tick after a minute. The tenants that are left are first in the next.
TICK_SECONDS = 20
# From a tenant, the hours to poll and a cursor, to what needs building and the next cursor, which ends with its time.
Due = Callable[[Tenant, Collection[datetime], str], tuple[Plan, str]]


def new_data(due: Due) -> dg.SensorDefinition:
    @dg.sensor(
        name="new_data",
        job_name=partitions.HARVEST_JOB,
        minimum_interval_seconds=15,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
        """Builds what is stale or newly received, and polls the open hour, once in `refresh_seconds` at most."""
        # By tenant, the one that has waited longest first. Losing them costs only a look at every hour.
        cursors: dict[str, str] = json.loads(context.cursor or "{}")
        deadline, waited = time.monotonic() + TICK_SECONDS, {name: place for place, name in enumerate(cursors)}
        for tenant in tenants_of(context, first=lambda name: waited.get(name, -1)):
            with sparing_others(context, tenant):
                tags = {"tenant": tenant.name, ROUTINE_TAG: "true"}
                if _is_quiet(tenant, cursors.get(tenant.name, "")):
                    continue
                last = last_run(context.instance, partitions.HARVEST_JOB, tags)
                if time.monotonic() > deadline or (last and _is_too_soon(last, tenant)):
                    continue
                cursor = cursors.pop(tenant.name, "")
                plan, advanced = due(tenant, _polled(tenant, last), cursor)
                earliest = _earliest(context)
                # One run, since an hour must not be built while the one before it is.
                hours = [hour for hour in plan.hours if hour >= earliest][-MAX_HOURS:]
                # While old hours are due it stays, so that those left over, or whose run fails, are seen again.
                is_behind = any(hour < floor(datetime.now(UTC), HOUR) - HOUR for hour in plan.hours)
                cursors[tenant.name] = cursor if is_behind else advanced
                if hours:
                    *earlier, newest = (partitions.key_of(tenant.name, hour) for hour in hours)
                    yield dg.RunRequest(
                        run_key=run_key(newest, last),
                        partition_key=newest,
                        asset_selection=[*map(dg.AssetKey, plan.assets(hours))],
                        run_config=partitions.also_building(earlier),
                        tags={**tags, **RETRIED, **LIVE_PRIORITY},
                    )
        context.update_cursor(json.dumps(cursors))

    return sensor


def _is_quiet(tenant: Tenant, cursor: str) -> bool:
    """Looking over a tenant's hours at every tick would be most of what an idle server does."""
    looked = float(cursor.partition(" ")[2] or 0)
    is_recent = time.time() - looked < tenant.settings.refresh_seconds
    return is_recent and not tenant.settings.sources and not inbox.waiting(tenant)


def _is_too_soon(last: dg.RunRecord, tenant: Tenant) -> bool:
    waited = time.time() - last.create_timestamp.timestamp()
    return not last.dagster_run.is_finished or waited < tenant.settings.refresh_seconds


def _polled(tenant: Tenant, last: dg.RunRecord | None) -> list[datetime]:
    now = datetime.now(UTC)
    launched = datetime.fromtimestamp(last.create_timestamp.timestamp(), UTC) if last else now - HOUR
    return Window(max(launched, now - MAX_CATCH_UP), now).hours() if tenant.settings.sources else []


def _earliest(context: dg.SensorEvaluationContext) -> datetime:
    """An hour before the first partition waits for a reload, and a backfill in progress may yet build an old one."""
    runs = context.instance.get_runs(dg.RunsFilter(job_name=partitions.HARVEST_JOB, statuses=IN_FLIGHT), limit=50)
    backfilling = any(ROUTINE_TAG not in run.tags for run in runs)
    return floor(datetime.now(UTC), HOUR) - HOUR if backfilling else partitions.FIRST_HOUR
