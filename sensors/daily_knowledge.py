from collections.abc import Iterator

import dagster as dg

from resources.orchestration.partitions import KNOWLEDGE_JOB
from sensors.launching import tenants_of


@dg.schedule(cron_schedule="45 3 * * *", job_name=KNOWLEDGE_JOB, default_status=dg.DefaultScheduleStatus.RUNNING)
def daily_knowledge(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest]:
    """Reads the folders of each tenant that has knowledge again."""
    for tenant in tenants_of(context):
        if tenant.knowledge.manifest().versions:
            yield dg.RunRequest(run_key=tenant.name, partition_key=tenant.name, tags={"tenant": tenant.name})
