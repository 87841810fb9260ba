import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import dagster as dg
import polars as pl

from observability_assets.enrichers import ENRICHERS, chat, chat_links, coverage
from observability_assets.enrichers.enricher import Enricher
from observability_assets.graph import delta
from ontology.vocabulary import CORR
from resources.graph.store import GRAPH_SUFFIX
from resources.lake.partition import Partition
from resources.lake.tenant import Tenant
from resources.orchestration.building import (
    PREVIEW_ROWS,
    Finding,
    Metadata,
    build_each,
    check_each,
    partitioned_asset,
    table,
)
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.model_resource import ModelResource
from resources.orchestration.partitions import partitions_of, with_hour_before


def facts_asset(enricher: Enricher, group: str = "facts") -> dg.AssetsDefinition:
    deps: list[str | dg.AssetDep] = [need for need in enricher.needs if need not in enricher.consults]
    deps += [with_hour_before(asset, enricher.hours_back) for asset in enricher.consults]
    # Every name is looked up in the catalogue.
    deps += ["catalogue_graph"] * enricher.hourly

    @partitioned_asset(enricher.name + delta.FACTS_SUFFIX, group, enricher.description, deps, {"rdf"}, enricher.hourly)
    def asset(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
        build_each(context, lake, lambda *hour: _triples(enricher.build(*hour)))

    return asset


def gate(enricher: Enricher) -> dg.AssetChecksDefinition:
    def check(tenant: Tenant, partition: Partition) -> Finding:
        verdict = delta.judge(enricher.name, tenant, partition)
        if not verdict or verdict.passed:
            return Finding(True, {})
        # Dagster skips everything below a failed check, the coverage asset included.
        coverage.build(tenant, partition)
        return Finding(False, {"violations": table(pl.DataFrame({"violation": verdict.violations}))})

    @dg.asset_check(
        asset=enricher.name + delta.FACTS_SUFFIX,
        name="shacl",
        blocking=True,
        partitions_def=partitions_of(enricher.hourly),
    )
    def asset_check(context: dg.AssetCheckExecutionContext, lake: LakeResource) -> dg.AssetCheckResult:
        """The facts conform to ontology/shapes.ttl. If they do not, they are not loaded."""
        return check_each(context, lake, check)

    return asset_check


def load_asset(enricher: Enricher, group: str = "graph") -> dg.AssetsDefinition:
    description = f"The checked {enricher.name} facts as a named graph, with its PROV-O run."

    @partitioned_asset(
        enricher.name + GRAPH_SUFFIX, group, description, [enricher.name + delta.FACTS_SUFFIX], {"rdf"}, enricher.hourly
    )
    def asset(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
        refusals = []

        def load(tenant: Tenant, partition: Partition) -> Metadata:
            try:
                return _triples(delta.load(enricher.name, tenant, partition))
            except delta.Refused as refusal:
                refusals.append(str(refusal))
                coverage.build(tenant, partition)
                return {"refused": str(refusal)}

        build_each(context, lake, load)
        if len(refusals) == len(context.partition_keys) + len(lake.also_partitions):
            raise dg.Failure(refusals[0], allow_retries=False)

    return asset


@partitioned_asset(
    coverage.NAME,
    "graph",
    "Which sources and enrichers the hour has in full, in part or not at all.",
    deps=[enricher.name + GRAPH_SUFFIX for enricher in ENRICHERS if enricher.hourly],
    kinds={"rdf"},
)
def coverage_asset(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    def build(tenant: Tenant, partition: Partition) -> Metadata:
        return {"coverage": table(pl.DataFrame(map(asdict, coverage.build(tenant, partition))))}

    build_each(context, lake, build)


@partitioned_asset(
    chat_links.DATASET,
    "facts",
    "A model's links for the conversations that the cheaper rungs left open. Without a model it does nothing.",
    deps=["chat", "catalogue_graph", *map(with_hour_before, chat.ENRICHER.consults)],
    kinds={"openai"},
)
def chat_links_asset(context: dg.AssetExecutionContext, lake: LakeResource, model: ModelResource) -> None:
    def build(tenant: Tenant, partition: Partition) -> Metadata:
        gateway = model.gateway(tenant)
        return asdict(chat_links.build(gateway, tenant, partition)) if gateway else {"note": "there is no model"}

    build_each(context, lake, build)


def _triples(path: Path | None) -> Metadata:
    if not path:
        return {"triples": 0}
    text = path.read_text(encoding="utf-8")
    counts = {
        name: ", ".join(f"{value} {count}" for value, count in Counter(values).most_common(PREVIEW_ROWS))
        for name, predicate in {"linked by": CORR.linkedBy, "refused names": CORR.refusedName}.items()
        if (values := re.findall(rf'{re.escape(str(predicate))} "(.*?)" [.<]', text))
    }
    return {"triples": text.count("\n"), "path": dg.MetadataValue.path(path), **counts}


ASSETS = [*map(facts_asset, ENRICHERS), *map(load_asset, ENRICHERS), coverage_asset, chat_links_asset]
CHECKS = [*map(gate, ENRICHERS)]
