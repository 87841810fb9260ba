import time
from collections.abc import Iterator
from datetime import UTC, datetime

import dagster as dg

from resources.config.clock import HOUR, Window, floor
from resources.lake import inbox
from resources.lake.tenant import Tenant
from resources.orchestration import partitions
from resources.orchestration.upkeep import ROUTINE_TAG
from sensors.launching import IN_FLIGHT, RETRIED, last_run, run_key, tenants_of

# After a longer stop, the rest is for a backfill.
MAX_CATCH_UP = 24 * HOUR
MAX_HOURS = 48


@dg.sensor(job_name=partitions.HARVEST_JOB, minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
def new_data(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
    """Rebuilds the hours that have new or late rows, and polls the open hour, once in `refresh_seconds` at most."""
    for tenant in tenants_of(context):
        tags = {"tenant": tenant.name, ROUTINE_TAG: "true"}
        last = last_run(context, partitions.HARVEST_JOB, tags)
        launched = last.create_timestamp.timestamp() if last else time.time() - HOUR.total_seconds()
        if last and (not last.dagster_run.is_finished or time.time() - launched < tenant.settings.refresh_seconds):
            continue
        # One run, since an hour must not be built while the one before it is.
        if hours := _hours(context, tenant, datetime.fromtimestamp(launched, UTC))[-MAX_HOURS:]:
            *earlier, newest = (partitions.key_of(tenant.name, hour) for hour in hours)
            yield dg.RunRequest(
                run_key=run_key(newest, last),
                partition_key=newest,
                run_config=partitions.also_building(earlier),
                tags={**tags, **RETRIED},
            )


def _hours(context: dg.SensorEvaluationContext, tenant: Tenant, launched: datetime) -> list[datetime]:
    now = datetime.now(UTC)
    polled = Window(max(launched, now - MAX_CATCH_UP), now).hours() if tenant.settings.sources else []
    # An hour before the first partition waits for a reload, and a backfill in progress may yet build an old one.
    runs = context.instance.get_runs(dg.RunsFilter(job_name=partitions.HARVEST_JOB, statuses=IN_FLIGHT), limit=50)
    backfilling = any(ROUTINE_TAG not in run.tags for run in runs)
    earliest = floor(now, HOUR) - HOUR if backfilling else partitions.FIRST_HOUR
    return sorted({*polled, *(hour for hour in inbox.due(tenant) if hour >= earliest)})
