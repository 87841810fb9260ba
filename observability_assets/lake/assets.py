from dataclasses import asdict

import dagster as dg

from observability_assets.lake import compaction
from observability_assets.lake.tables import TABLES
from resources.lake import Tenant
from resources.orchestration.building import Finding, build_each, check_each, parquet_metadata, partitioned_asset
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import partitions_of
from resources.partition import Partition


def lake_table(table: str) -> dg.AssetsDefinition:
    description = f"The landed {table}, typed and without duplicates, as one Parquet file."

    @partitioned_asset(table, "lake", description, deps=[], kinds={"duckdb", "parquet"}, hourly=TABLES[table].hourly)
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


ASSETS = [lake_table(table) for table in TABLES]
CHECKS = [rows_balance(table) for table in TABLES]
