from collections.abc import Iterator

import dagster as dg

from resources.orchestration.partitions import RETENTION_JOB
from sensors.launching import tenants_of


@dg.schedule(cron_schedule="35 3 * * *", job_name=RETENTION_JOB, default_status=dg.DefaultScheduleStatus.RUNNING)
def daily_retention(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest]:
    """One run for each tenant that sets `retention_days`."""
    for tenant in tenants_of(context):
        if tenant.settings.retention_days:
            yield dg.RunRequest(run_key=tenant.name, partition_key=tenant.name, tags={"tenant": tenant.name})
