import dagster as dg
import polars as pl

from observability_assets.investigation import learning
from observability_assets.ranking.priors import DATASET
from resources.lake import Tenant
from resources.orchestration.building import Metadata, build_each, partitioned_asset, table
from resources.orchestration.lake_resource import LakeResource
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


def _build(tenant: Tenant, partition: Partition) -> Metadata:
    learnt = learning.build(tenant)
    lifts = pl.DataFrame({"kind of signal": list(learnt.lifts), "weight multiplied by": list(learnt.lifts.values())})
    return {**learnt.model_dump(exclude={"lifts"}), "lifts": table(lifts)}
