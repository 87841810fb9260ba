"""Runs a plain function for each partition of a Dagster run, and tells Dagster what came of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import dagster as dg
import polars as pl

from resources.lake.partition import UNDATED, Partition
from resources.lake.tenant import Tenant
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import HOURS_A_RUN, parse_key, partitions_of

PREVIEW_ROWS = 8
Metadata = Mapping[str, Any]
Build = Callable[[Tenant, Partition], Metadata]
AssetBody = Callable[..., None]


@dataclass(frozen=True)
class Step:
    """Our own work on one partition of an asset or its check. The times are `perf_counter`'s."""

    asset: str
    is_check: bool
    began: float
    ended: float


# A command that runs a job in its own process hears of each step.
on_step_done: ContextVar[Callable[[Step], None]] = ContextVar("on_step_done", default=lambda step: None)


@dataclass(frozen=True)
class Finding:
    passed: bool
    metadata: Metadata


def partitioned_asset(
    name: str, group: str, description: str, deps: Sequence[str | dg.AssetDep], kinds: set[str], hourly: bool = True
) -> Callable[[AssetBody], dg.AssetsDefinition]:
    return dg.asset(
        name=name,
        group_name=group,
        description=description,
        deps=deps,
        kinds=kinds,
        partitions_def=partitions_of(hourly),
        backfill_policy=dg.BackfillPolicy.multi_run(HOURS_A_RUN if hourly else 1),
    )


def build_each(context: dg.AssetExecutionContext, lake: LakeResource, build: Build, polls: bool = False) -> None:
    """With `polls`, an hour in which nothing has landed is built too, if the tenant has sources."""
    asset = context.asset_key.to_user_string()
    for key, tenant, partition in _partitions(context.partition_keys, lake):
        began = perf_counter()
        metadata: Metadata = {"note": "nothing has landed here"}
        if _exists(tenant, partition) or (polls and tenant.settings.sources):
            with partition.locked(asset):
                metadata = build(tenant, partition)
        on_step_done.get()(Step(asset, False, began, perf_counter()))
        if key in lake.also_partitions:
            context.log_event(dg.AssetMaterialization(context.asset_key, metadata=metadata, partition=key))
        else:
            context.add_asset_metadata(metadata, partition_key=key)


def check_each(
    context: dg.AssetCheckExecutionContext, lake: LakeResource, check: Callable[[Tenant, Partition], Finding]
) -> dg.AssetCheckResult:
    """Dagster keeps one result for a whole range, so each hour's own is logged beside it."""
    step, began = context.op_execution_context, perf_counter()
    findings = {
        key: check(tenant, partition) if partition.exists() else Finding(True, {})
        for key, tenant, partition in _partitions(step.partition_keys, lake)
    }
    own = findings[step.partition_key] if step.has_partition_key else None
    (spec,) = context.check_specs
    on_step_done.get()(Step(spec.asset_key.to_user_string(), True, began, perf_counter()))
    for key, finding in ((key, finding) for key, finding in findings.items() if finding is not own):
        result = dg.AssetCheckEvaluation(spec.asset_key, spec.name, finding.passed, finding.metadata, partition=key)
        step.log_event(result)  # type: ignore[arg-type]
    failed = [key for key, finding in findings.items() if not finding.passed]
    # Only an error blocks, and one bad hour must not cost the others their load.
    severity = dg.AssetCheckSeverity.ERROR if len(failed) == len(findings) else dg.AssetCheckSeverity.WARN
    if own:
        return dg.AssetCheckResult(passed=own.passed, severity=severity, metadata=own.metadata)
    metadata: Metadata = {"hours checked": len(findings), "hours failed": ", ".join(failed) or "none"}
    return dg.AssetCheckResult(passed=not failed, severity=severity, metadata=metadata)


def warnings(names: Iterable[str], found: Iterable[tuple[bool, Metadata]]) -> list[dg.AssetCheckResult]:
    """The results of checks that never fail a run."""
    return [
        dg.AssetCheckResult(check_name=name, passed=passed, severity=dg.AssetCheckSeverity.WARN, metadata=metadata)
        for name, (passed, metadata) in zip(names, found, strict=True)
    ]


def parquet_metadata(path: Path | None, first_by: str | None = None) -> Metadata:
    if not path:
        return {"dagster/partition_row_count": 0}
    rows = pl.scan_parquet(path, glob=False)
    first = rows.sort(first_by, descending=True) if first_by else rows
    return {
        "dagster/partition_row_count": rows.select(pl.len()).collect().item(),
        "path": dg.MetadataValue.path(path),
        "preview": table(first.head(PREVIEW_ROWS).collect()),
    }


def table(rows: pl.DataFrame) -> dg.TableMetadataValue:
    """A table, because Markdown would interpret the user's text."""
    text = rows.select(pl.all().cast(pl.String).str.slice(0, 160))
    schema = dg.TableSchema([dg.TableColumn(name) for name in text.columns])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in text.to_dicts()], schema)


def _exists(tenant: Tenant, partition: Partition) -> bool:
    return tenant.name in tenant.home.tenants() if partition.hour == UNDATED else partition.exists()


def _partitions(keys: Sequence[str], resource: LakeResource) -> Iterator[tuple[str, Tenant, Partition]]:
    for key in (*resource.also_partitions, *keys):
        name, hour = parse_key(key)
        tenant = resource.opened.tenant_to_fill(name)
        yield key, tenant, tenant.partition(hour)
