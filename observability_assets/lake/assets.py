from dataclasses import asdict

import dagster as dg
import polars as pl

from observability_assets.lake import compaction, deliveries, polling
from observability_assets.lake.tables import TABLES
from observability_assets.operations.retention import expire
from resources.lake import inbox
from resources.lake.partition import Partition
from resources.lake.tenant import Tenant
from resources.orchestration import building
from resources.orchestration.building import (
    Finding,
    Metadata,
    build_each,
    check_each,
    parquet_metadata,
    partitioned_asset,
)
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import partitions_of


@partitioned_asset(
    "arrivals", "lake", "Polls the tenant's sources, and lands what they and the receivers brought.", [], {"python"}
)
def arrivals(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    build_each(context, lake, _arrive, polls=True)


def _arrive(tenant: Tenant, partition: Partition) -> Metadata:
    polls = polling.poll(tenant, partition)
    # Before collecting, so that a row that comes later marks the hour again.
    inbox.clear_due(tenant, partition.hour)
    rows = {"rows": deliveries.collect(tenant, partition)}
    sources = [{"source": name, "status": poll.status, "note": poll.note} for name, poll in polls.items()]
    return {**rows, "sources": building.table(pl.DataFrame(sources))} if sources else rows


@partitioned_asset("retention", "lake", "Deletes the hours older than `retention_days`.", [], {"python"}, hourly=False)
def retention(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    build_each(context, lake, lambda tenant, _: {"hours deleted": expire(tenant)})


def lake_table(table: str) -> dg.AssetsDefinition:
    description = f"The landed {table}, typed and without duplicates, as one Parquet file."
    deps = ["arrivals"] * TABLES[table].hourly

    @partitioned_asset(table, "lake", description, deps, kinds={"duckdb", "parquet"}, hourly=TABLES[table].hourly)
    def asset(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
        build_each(context, lake, lambda *hour: parquet_metadata(compaction.compact(table, *hour)))

    return asset


def rows_balance(table: str) -> dg.AssetChecksDefinition:
    def check(tenant: Tenant, partition: Partition) -> Finding:
        account = compaction.account(table, tenant, partition)
        return Finding(account.balances, asdict(account))

    @dg.asset_check(asset=table, name="rows_balance", partitions_def=partitions_of(TABLES[table].hourly))
    def asset_check(context: dg.AssetCheckExecutionContext, lake: LakeResource) -> dg.AssetCheckResult:
        """Rows read = rows kept + duplicates + rows rejected."""
        return check_each(context, lake, check)

    return asset_check


ASSETS = [arrivals, *map(lake_table, TABLES)]
CHECKS = [rows_balance(table) for table in TABLES]
