import dagster as dg
import polars as pl

from observability_assets.enrichers.assets import facts_asset, gate, load_asset
from observability_assets.ranking import hourly, hypotheses
from resources.lake.partition import Partition
from resources.lake.tenant import Tenant
from resources.orchestration.building import Metadata, build_each, partitioned_asset, table
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import with_hour_before

GROUP = "ranking"


@partitioned_asset(
    hourly.DATASET,
    GROUP,
    "The likeliest causes of each stretch of trouble in the hour, with their evidence.",
    deps=[with_hour_before("topology_graph"), "catalogue_graph", "signals_graph", "coverage"],
    kinds={"python"},
)
def chain_ranking(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    build_each(context, lake, _build)


def _build(tenant: Tenant, partition: Partition) -> Metadata:
    answers = hourly.build(tenant, partition)
    causes = [
        {"onset": f"{cause.onset:%H:%M}", **answer.row(cause)}
        for answer in answers
        for cause in answer.causes
        if cause.separate_fault
    ]
    return {"faults": len(causes), "top causes": table(pl.DataFrame(causes))} if causes else {"faults": 0}


ASSETS = [chain_ranking, facts_asset(hypotheses.ENRICHER, GROUP), load_asset(hypotheses.ENRICHER, GROUP)]
CHECKS = [gate(hypotheses.ENRICHER)]
