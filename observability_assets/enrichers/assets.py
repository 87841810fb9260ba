from dataclasses import asdict
from pathlib import Path

import dagster as dg
import polars as pl

from observability_assets.enrichers import ENRICHERS, coverage
from observability_assets.enrichers.enricher import Enricher
from observability_assets.graph import delta
from resources.graph_store import GRAPH_SUFFIX
from resources.lake import Tenant
from resources.orchestration.hourly import Finding, Metadata, build_each_hour, check_each_hour, hourly_asset, table
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import tenant_hours
from resources.partition import Partition


def facts_asset(enricher: Enricher) -> dg.AssetsDefinition:
    @hourly_asset(enricher.name + delta.FACTS_SUFFIX, "facts", enricher.description, enricher.needs, kinds={"rdf"})
    def asset(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
        build_each_hour(context, lake, lambda *hour: _triples(enricher.build(*hour)))

    return asset


def gate(enricher: Enricher) -> dg.AssetChecksDefinition:
    def check(tenant: Tenant, partition: Partition) -> Finding:
        verdict = delta.judge(enricher.name, partition)
        if not verdict or verdict.passed:
            return Finding(True, {})
        # Dagster skips everything below a failed check, the coverage asset included.
        coverage.build(tenant, partition)
        return Finding(False, {"violations": table(pl.DataFrame({"violation": verdict.violations}))})

    @dg.asset_check(asset=enricher.name + delta.FACTS_SUFFIX, name="shacl", blocking=True, partitions_def=tenant_hours)
    def asset_check(context: dg.AssetCheckExecutionContext, lake: LakeResource) -> dg.AssetCheckResult:
        """The facts conform to ontology/shapes.ttl. If they do not, they are not loaded."""
        return check_each_hour(context, lake, check)

    return asset_check


def load_asset(enricher: Enricher) -> dg.AssetsDefinition:
    description = f"The checked {enricher.name} facts as the hour's named graph, with its PROV-O run."

    @hourly_asset(enricher.name + GRAPH_SUFFIX, "graph", description, [enricher.name + delta.FACTS_SUFFIX], {"rdf"})
    def asset(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
        refusals = []

        def load(tenant: Tenant, partition: Partition) -> Metadata:
            try:
                return _triples(delta.load(enricher.name, tenant, partition))
            except delta.Refused as refusal:
                refusals.append(str(refusal))
                coverage.build(tenant, partition)
                return {"refused": str(refusal)}

        build_each_hour(context, lake, load)
        if len(refusals) == len(context.partition_keys):
            raise dg.Failure(refusals[0], allow_retries=False)

    return asset


@hourly_asset(
    coverage.NAME,
    "graph",
    "Which sources and enrichers the hour has in full, in part or not at all.",
    deps=[enricher.name + GRAPH_SUFFIX for enricher in ENRICHERS],
    kinds={"rdf"},
)
def coverage_asset(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    def build(tenant: Tenant, partition: Partition) -> Metadata:
        return {"coverage": table(pl.DataFrame(map(asdict, coverage.build(tenant, partition))))}

    build_each_hour(context, lake, build)


def _triples(path: Path | None) -> Metadata:
    if not path:
        return {"triples": 0}
    return {"triples": path.read_bytes().count(b"\n"), "path": dg.MetadataValue.path(path)}


ASSETS = [*map(facts_asset, ENRICHERS), *map(load_asset, ENRICHERS), coverage_asset]
CHECKS = [*map(gate, ENRICHERS)]
