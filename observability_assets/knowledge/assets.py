import dagster as dg
import polars as pl
from pydantic import Field

from observability_assets.knowledge import index
from observability_assets.knowledge.checks import Quality
from resources.orchestration.building import Metadata, table, warnings
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import tenants

MIN_PLACED = 0.5
CHECKS = {
    "completeness": f"At least {MIN_PLACED:.0%} of the documents name a service or an alert rule.",
    "known_services": "Every service that a document names is in the graph.",
    "no_secrets": "Nothing that looks like a secret is left after scrubbing.",
}


class IndexConfig(dg.Config):
    reread: bool = Field(default=True, description="Read the added folders again.")


@dg.asset(
    name=index.DATASET,
    group_name="learning",
    deps=["catalogue_graph", "incidents"],
    kinds={"polars", "onnx"},
    partitions_def=tenants,
    check_specs=[
        dg.AssetCheckSpec(name, asset=index.DATASET, description=about, partitions_def=tenants)
        for name, about in CHECKS.items()
    ],
)
def knowledge_index(context: dg.AssetExecutionContext, config: IndexConfig, lake: LakeResource) -> dg.MaterializeResult:  # type: ignore[type-arg]
    """Runbooks, postmortems, tickets and confirmed incidents, cut into units with their terms and vectors."""
    built = index.build(lake.opened.tenant(context.partition_key), config.reread)
    metadata = built.model_dump(include={"documents", "units", "embedded", "no_vectors"}, exclude_none=True)
    skipped = {"skipped": table(pl.DataFrame({"file": built.skipped[:100]}))} if built.skipped else {}
    return dg.MaterializeResult(metadata={**metadata, **skipped}, check_results=_checks(built.quality))


def _checks(quality: Quality) -> list[dg.AssetCheckResult]:
    found: list[tuple[bool, Metadata]] = [
        (quality.placed >= MIN_PLACED, quality.completeness),
        (not quality.unknown_services, {"unknown": ", ".join(quality.unknown_services)}),
        (not quality.leftover_secrets, {"where": "; ".join(quality.leftover_secrets)}),
    ]
    return warnings(CHECKS, found)
