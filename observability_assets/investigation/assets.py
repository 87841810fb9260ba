import dagster as dg
import polars as pl

from observability_assets.investigation import learning, live
from observability_assets.ranking.priors import DATASET
from resources.clock import iso
from resources.lake import Tenant
from resources.orchestration.building import Metadata, build_each, partitioned_asset, table
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import incidents
from resources.partition import Partition


@partitioned_asset(
    DATASET,
    "learning",
    "Signal weights learnt from confirmed incidents. They are used only if they win under cross-validation.",
    deps=["incidents"],
    kinds={"python"},
    hourly=False,
)
def priors(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    build_each(context, lake, _build)


@dg.asset(name=live.DATASET, group_name="incidents", deps=["incidents"], kinds={"python"}, partitions_def=incidents)
def investigation(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    """An incident's likeliest causes, with their evidence. It first builds what it needs of the open hour."""
    tenant, incident_id = context.partition_key.split(":")
    answer = live.investigate(lake.opened.tenant(tenant), incident_id)
    causes = [answer.row(cause) for cause in answer.causes]
    tables = {"causes": causes, "coverage": [vars(each) for each in answer.coverage]}
    shown = {name: table(pl.DataFrame(rows)) for name, rows in tables.items() if rows}
    context.add_asset_metadata({"verdict": answer.verdict, "as of": iso(answer.end), **shown})


def _build(tenant: Tenant, partition: Partition) -> Metadata:
    learnt = learning.build(tenant)
    lifts = pl.DataFrame({"kind of signal": list(learnt.lifts), "weight multiplied by": list(learnt.lifts.values())})
    return {**learnt.model_dump(exclude={"lifts"}), "lifts": table(lifts)}
