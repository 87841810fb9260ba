import dagster as dg

from observability_assets.detection import sweep
from observability_assets.rollups import rollups
from resources.orchestration.building import build_each, parquet_metadata, partitioned_asset
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import with_hour_before


def rollup_asset(rollup: rollups.Rollup) -> dg.AssetsDefinition:
    deps = [with_hour_before(table) if rollup.looks_back else table for table in rollup.tables]

    @partitioned_asset(rollup.name, "rollups", rollup.description, deps, kinds={"duckdb", "parquet"})
    def asset(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
        build_each(context, lake, lambda *hour: parquet_metadata(rollups.build(rollup, *hour)))

    return asset


@partitioned_asset(
    sweep.DATASET,
    "signals",
    "What is unusual at the end of each minute, judged against the hour before.",
    deps=[with_hour_before(rollup.name) for rollup in rollups.ROLLUPS],
    kinds={"polars", "parquet"},
)
def signals(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    build_each(context, lake, lambda *hour: parquet_metadata(sweep.build(*hour), first_by="severity"))


ASSETS = [*map(rollup_asset, rollups.ROLLUPS), signals]
