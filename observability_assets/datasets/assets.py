"""A declaration's Dagster asset: its dependencies, partition mappings, checks, metadata and policies."""

from collections.abc import Iterator
from contextlib import nullcontext
from datetime import timedelta
from typing import Any

import dagster as dg

from observability_assets.datasets.declaration import Action, Asset, Dataset, Scope
from observability_assets.datasets.graph import AssetGraph
from observability_assets.datasets.step import AssetStep
from resources.orchestration import partitions

PARTITIONS: dict[Scope, dg.PartitionsDefinition] = {
    Scope.HOUR: partitions.tenant_hours,
    Scope.TENANT: partitions.tenants,
    Scope.INCIDENT: partitions.incidents,
}
# The hourly harvest materializes every hourly asset.
HOURLY_FRESHNESS = dg.FreshnessPolicy.time_window(fail_window=timedelta(hours=3), warn_window=timedelta(minutes=90))


def definition_of(graph: AssetGraph, asset: Asset) -> dg.AssetsDefinition | dg.AssetSpec:
    spec = _spec(graph, asset)
    if not isinstance(asset, Dataset | Action):
        return spec
    is_traced = asset.scope is Scope.INCIDENT

    def step(context: dg.AssetExecutionContext) -> Iterator[Any]:
        with context.resources.trace.asset(asset.name) if is_traced else nullcontext():
            yield from AssetStep(graph, asset, context).run()

    flags = {name: dg.Field(bool, flag.default, description=flag.description) for name, flag in asset.flags.items()}
    checks = [
        dg.AssetCheckSpec(
            check.name,
            asset=asset.name,
            description=check.description,
            blocking=check.blocking,
            partitions_def=spec.partitions_def,
        )
        for check in asset.checks
    ]
    return dg.multi_asset(
        name=asset.name,
        specs=[spec],
        check_specs=checks,
        # So that its checks can be run alone.
        can_subset=True,
        config_schema=flags,
        required_resource_keys={"lake", "duckdb", "model", *(["trace"] if is_traced else [])},
        backfill_policy=dg.BackfillPolicy.multi_run(partitions.HOURS_A_RUN if asset.scope is Scope.HOUR else 1),
    )(step)


def _spec(graph: AssetGraph, asset: Asset) -> dg.AssetSpec:
    metadata: dict[str, Any] = {"settings read": ", ".join(sorted({*asset.settings}))} if asset.settings else {}
    if asset.schema:
        columns = [dg.TableColumn(name, kind) for name, kind in asset.schema.columns().items()]
        metadata["dagster/column_schema"] = dg.TableSchema(columns)
    return dg.AssetSpec(
        asset.name,
        description=asset.description,
        group_name=asset.group,
        kinds=set(asset.kinds or ["json"]),
        code_version=asset.version if isinstance(asset, Dataset | Action) else None,
        deps=[_dependency(graph, asset, name) for name in dict.fromkeys(each.asset for each in asset.inputs)],
        partitions_def=PARTITIONS[asset.scope],
        metadata=metadata,
        freshness_policy=HOURLY_FRESHNESS if asset.scope is Scope.HOUR else None,
        automation_condition=_eager(graph, asset) if isinstance(asset, Dataset) and asset.eager else None,
    )


def _dependency(graph: AssetGraph, asset: Asset, name: str) -> dg.AssetDep:
    back = [hours for each in asset.inputs if each.asset == name for hours in each.back or ()]
    mapping: dg.PartitionMapping | None = None
    if graph[name].scope is Scope.HOUR and asset.scope is Scope.HOUR and any(back):
        mapping = partitions.hours_back(max(back), min(back))
    elif graph[name].scope not in (Scope.TENANT, asset.scope):
        # Which hours or incidents it reads is known only when it is built. Dagster's default would list them all.
        mapping = dg.SpecificPartitionsPartitionMapping([])
    return dg.AssetDep(name, partition_mapping=mapping)


def _eager(graph: AssetGraph, dataset: Dataset) -> dg.AutomationCondition[dg.AssetKey]:
    """Hourly inputs are left out. Watching their partitions costs the daemon far more than the sensor `new_data`."""
    condition = dg.AutomationCondition
    inputs = dg.AssetSelection.assets(
        *{each.asset for each in dataset.inputs if graph[each.asset].scope is Scope.TENANT}
    )
    return (
        condition.any_deps_match(condition.newly_updated() | condition.will_be_requested())
        .allow(inputs)
        .since_last_handled()
        & ~condition.any_deps_in_progress().allow(inputs)
        & ~condition.in_progress()
    ).with_label("an input was updated")
