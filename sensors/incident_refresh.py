from collections.abc import Iterator

import dagster as dg

from resources.orchestration.partitions import INCIDENTS_JOB, parse_key


@dg.sensor(job_name=INCIDENTS_JOB, minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
def incident_refresh(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
    """Brings a tenant's incidents up to date when any of its hours has new signals."""
    seen = int(context.cursor) if context.cursor else None
    new = dg.AssetRecordsFilter(dg.AssetKey("signals_graph"), after_storage_id=seen)
    records = context.instance.fetch_materializations(new, limit=1000, ascending=seen is not None).records
    if records:
        newest = max(record.storage_id for record in records)
        context.update_cursor(str(newest))
        for tenant in sorted({parse_key(record.partition_key)[0] for record in records if record.partition_key}):
            yield dg.RunRequest(run_key=f"{tenant} {newest}", partition_key=tenant)
