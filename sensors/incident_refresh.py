import time
from collections.abc import Iterator

import dagster as dg

from resources.lake.incident_files import entries
from resources.orchestration.partitions import INCIDENTS_JOB, parse_key
from resources.orchestration.upkeep import ROUTINE_TAG
from sensors.launching import RETRIED, last_run, run_key, tenants_of

# An open incident is looked at this often, so that it closes even if nothing more ever arrives.
OPEN_CHECK_SECONDS = 600


@dg.sensor(job_name=INCIDENTS_JOB, minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
def incident_refresh(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
    """Brings a tenant's incidents up to date when any of its hours has new signals, and while one is open."""
    seen = int(context.cursor) if context.cursor else None
    new = dg.AssetRecordsFilter(dg.AssetKey("signals"), after_storage_id=seen)
    records = context.instance.fetch_materializations(new, limit=1000, ascending=seen is not None).records
    newest = max((record.storage_id for record in records), default=seen)
    rebuilt = {parse_key(record.partition_key)[0] for record in records if record.partition_key}
    for tenant in tenants_of(context):
        last = last_run(context, INCIDENTS_JOB, {"tenant": tenant.name})
        overdue = not last or time.time() - last.create_timestamp.timestamp() > OPEN_CHECK_SECONDS
        if tenant.name in rebuilt or (overdue and any(entry.status == "open" for entry in entries(tenant))):
            tags = {"tenant": tenant.name, ROUTINE_TAG: "true", **RETRIED}
            yield dg.RunRequest(run_key(f"{tenant.name} {newest}", last), partition_key=tenant.name, tags=tags)
    if records:
        context.update_cursor(str(newest))
