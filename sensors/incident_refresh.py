import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

import dagster as dg

from resources.lake.incident_files import REGISTER, entries
from resources.lake.tenant import Tenant
from resources.orchestration.partitions import INCIDENTS_JOB, parse_key
from resources.orchestration.upkeep import ROUTINE_TAG
from sensors.launching import LIVE_PRIORITY, RETRIED, last_run, run_key, sparing_others, tenants_of

# An open incident is looked at this often, so that it closes even if nothing more ever arrives.
OPEN_CHECK_SECONDS = 600


def incident_refresh(inputs: Sequence[str]) -> dg.SensorDefinition:
    """`inputs` are the hourly assets that incidents are made from."""

    @dg.sensor(
        name="incident_refresh",
        job_name=INCIDENTS_JOB,
        minimum_interval_seconds=30,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
        """Brings a tenant's incidents up to date when one of their inputs is built, and while one is open."""
        # An earlier release kept one number, for `signals`.
        cursor = json.loads(context.cursor or "{}")
        seen: dict[str, int] = cursor if isinstance(cursor, dict) else {"signals": cursor}
        built: dict[str, list[dg.EventLogRecord]] = defaultdict(list)
        for name in inputs:
            new = dg.AssetRecordsFilter(dg.AssetKey(name), after_storage_id=seen.get(name))
            for record in context.instance.fetch_materializations(new, limit=1000, ascending=name in seen).records:
                built[parse_key(str(record.partition_key))[0]].append(record)
                seen[name] = max(seen.get(name, 0), record.storage_id)
        for tenant in tenants_of(context):
            with sparing_others(context, tenant):
                last = last_run(context.instance, INCIDENTS_JOB, {"tenant": tenant.name})
                if last and last.dagster_run.status is dg.DagsterRunStatus.QUEUED:
                    # That run will see all that has been built by the time that it starts.
                    continue
                overdue = not last or time.time() - last.create_timestamp.timestamp() > OPEN_CHECK_SECONDS
                is_open_and_overdue = overdue and any(entry.status == "open" for entry in entries(tenant))
                if is_open_and_overdue or _is_behind(tenant, built[tenant.name]):
                    key = run_key(f"{tenant.name} {max(seen.values(), default=0)}", last)
                    tags = {"tenant": tenant.name, ROUTINE_TAG: "true", **RETRIED, **LIVE_PRIORITY}
                    yield dg.RunRequest(key, partition_key=tenant.name, tags=tags)
        context.update_cursor(json.dumps(seen))

    return sensor


def _is_behind(tenant: Tenant, records: Sequence[dg.EventLogRecord]) -> bool:
    """A webhook builds its alerts outside any run, and then the incidents too, unless it is killed."""
    last = tenant.undated.manifest().builds.get(REGISTER) if records else None
    return any(record.run_id or not last or last.began < record.timestamp for record in records)
