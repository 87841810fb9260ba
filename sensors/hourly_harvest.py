from collections.abc import Iterator

import dagster as dg

from resources.config.clock import HOUR, floor
from resources.orchestration.partitions import HARVEST_JOB, key_of
from sensors.launching import LIVE_PRIORITY, RETRIED, tenants_of


@dg.schedule(cron_schedule="5 * * * *", job_name=HARVEST_JOB, default_status=dg.DefaultScheduleStatus.RUNNING)
def hourly_harvest(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest]:
    """One run for each tenant, over the hour that has just closed."""
    hour = floor(context.scheduled_execution_time, HOUR) - HOUR
    for tenant in tenants_of(context):
        key = key_of(tenant.name, hour)
        yield dg.RunRequest(run_key=key, partition_key=key, tags={"tenant": tenant.name, **RETRIED, **LIVE_PRIORITY})
