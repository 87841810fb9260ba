import dagster as dg
import polars as pl

from observability_assets.ranking import hourly
from resources.clock import iso
from resources.lake import Tenant
from resources.orchestration.hourly import Metadata, build_each_hour, hourly_asset, table
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import with_hour_before
from resources.partition import Partition


@hourly_asset(
    hourly.DATASET,
    "ranking",
    "The likeliest causes of the hour's most troubled minutes, with their evidence.",
    deps=[with_hour_before("topology_graph"), "signals_graph", "coverage"],
    kinds={"python"},
)
def chain_ranking(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    build_each_hour(context, lake, _build)


def _build(tenant: Tenant, partition: Partition) -> Metadata:
    answer = hourly.build(tenant, partition)
    causes = [
        cause.model_dump(include={"component", "reason", "score"}) | {"why": answer.evidence[cause.evidence[0]].summary}
        for cause in answer.causes[:5]
    ]
    summary = {"verdict": answer.verdict, "window": f"{iso(answer.start)} to {iso(answer.end)}"}
    return {**summary, "top causes": table(pl.DataFrame(causes))} if causes else summary


ASSETS = [chain_ranking]
