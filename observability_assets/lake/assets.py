from dataclasses import asdict

import dagster as dg

from observability_assets.lake import compaction
from observability_assets.lake.tables import TABLES
from resources.lake import Tenant
from resources.orchestration.hourly import Finding, build_each_hour, check_each_hour, hourly_asset, parquet_metadata
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import tenant_hours
from resources.partition import Partition


def lake_table(table: str) -> dg.AssetsDefinition:
    description = f"The hour's landed {table}, typed and without duplicates, as one Parquet file."

    @hourly_asset(table, "lake", description, deps=[], kinds={"duckdb", "parquet"})
    def asset(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
        build_each_hour(context, lake, lambda *hour: parquet_metadata(compaction.compact(table, *hour)))

    return asset


def rows_balance(table: str) -> dg.AssetChecksDefinition:
    def check(tenant: Tenant, partition: Partition) -> Finding:
        account = compaction.account(table, tenant, partition)
        return Finding(account.balances, asdict(account))

    @dg.asset_check(asset=table, name="rows_balance", partitions_def=tenant_hours)
    def asset_check(context: dg.AssetCheckExecutionContext, lake: LakeResource) -> dg.AssetCheckResult:
        """Rows read = rows kept + duplicates + rows rejected."""
        return check_each_hour(context, lake, check)

    return asset_check


ASSETS = [lake_table(table) for table in TABLES]
CHECKS = [rows_balance(table) for table in TABLES]
