"""Tenant × hour partitions. Never list all their keys: there are 8,760 a year for each tenant."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from resources.config.clock import HOUR
from resources.lake.home import open_home
from resources.lake.partition import UNDATED
from resources.orchestration.instance import TENANT_PARTITIONS

HOUR_KEY = "%Y-%m-%d-%H:%M"
HOURS_A_RUN = 24
BULK_TAG = "ontoscope/bulk"
HARVEST_JOB = "harvest"
CATALOGUE_JOB = "load_catalogue"
INCIDENTS_JOB = "find_incidents"
PRIORS_JOB = "learn_priors"
EXAM_JOB = "sit_exam"
INVESTIGATION_JOB = "investigate"
KNOWLEDGE_JOB = "index_knowledge"
MEMORY_EXAM_JOB = "sit_memory_exam"
SERIES_EXAM_JOB = "sit_series_exam"
ON_CALL_JOB = "update_on_call"
FIX_JOB = "run_fix"
RETENTION_JOB = "apply_retention"
FIRST_HOUR = open_home().first_hour()


class _TenantHours(dg.MultiPartitionsDefinition):
    def get_tags_for_partition_key(self, partition_key: str) -> dict[str, str]:
        # A job's backfill copies one partition's per-dimension tags to all its runs, which then build only that one.
        return {"dagster/partition": partition_key}

    def get_partition_keys_in_range(  # type: ignore[override]
        self, partition_key_range: dg.PartitionKeyRange, dynamic_partitions_store: Any = None
    ) -> Sequence[str]:
        # Dagster would ask its database whether the tenant exists, some hundreds of times a run.
        (tenant, first), (other, last) = map(parse_key, partition_key_range)
        if tenant != other:
            return super().get_partition_keys_in_range(partition_key_range, dynamic_partitions_store)
        return [key_of(tenant, first + number * HOUR) for number in range((last - first) // HOUR + 1)]


tenants = dg.DynamicPartitionsDefinition(name=TENANT_PARTITIONS)
# The open hour is a partition, and so is the next, for clocks that run ahead.
hours = dg.HourlyPartitionsDefinition(start_date=FIRST_HOUR.strftime(HOUR_KEY), end_offset=2)
tenant_hours = _TenantHours({"hour": hours, "tenant": tenants})
incidents = dg.DynamicPartitionsDefinition(name="incidents")


def hours_back(earliest: int, latest: int = 0) -> dg.PartitionMapping:
    """From `earliest` hours before a partition to `latest` hours before it, for the same tenant."""
    window = dg.TimeWindowPartitionMapping(
        start_offset=-earliest, end_offset=-latest, allow_nonexistent_upstream_partitions=True
    )
    return dg.MultiPartitionMapping(
        {
            "hour": dg.DimensionPartitionMapping("hour", window),
            "tenant": dg.DimensionPartitionMapping("tenant", dg.IdentityPartitionMapping()),
        }
    )


def key_of(tenant: str, hour: datetime) -> str:
    return dg.MultiPartitionKey({"hour": hour.strftime(HOUR_KEY), "tenant": tenant})


def incident_key(tenant: str, incident_id: str) -> str:
    return f"{tenant}:{incident_id}"


def also_building(keys: Sequence[str]) -> dict[str, Any]:
    """The config of a run that builds these partitions before its own."""
    return {"resources": {"lake": {"config": {"also_partitions": list(map(str, keys))}}}}


def parse_key(key: str) -> tuple[str, datetime]:
    """Of an hour or a tenant."""
    hour, _, tenant = key.rpartition("|")
    return tenant, datetime.strptime(hour, HOUR_KEY).replace(tzinfo=UTC) if hour else UNDATED


def range_tags(tenant: str, run: Sequence[datetime]) -> dict[str, str]:
    return {
        "dagster/asset_partition_range_start": key_of(tenant, run[0]),
        "dagster/asset_partition_range_end": key_of(tenant, run[-1]),
        "tenant": tenant,
    }


def runs_over(sorted_hours: Sequence[datetime]) -> Iterator[list[datetime]]:
    """Successive hours share a run, which costs far less than a run for each."""
    run: list[datetime] = []
    for hour in sorted_hours:
        if run and (hour - run[-1] > HOUR or len(run) == HOURS_A_RUN):
            yield run
            run = []
        run.append(hour)
    if run:
        yield run
