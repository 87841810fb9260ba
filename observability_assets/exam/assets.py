import base64

import dagster as dg
import polars as pl
from pydantic import Field

from observability_assets.exam import retrieval
from observability_assets.exam.plot import first_place_plot
from observability_assets.exam.result import DATASET
from observability_assets.exam.runner import run_exam
from resources.orchestration.building import partitioned_asset, table
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.model_resource import ModelResource


class ExamConfig(dg.Config):
    agents: bool = Field(default=False, description="Also examine the model by itself. It takes many more calls.")


@partitioned_asset(
    DATASET,
    "learning",
    "Every ranker scored on the answer key that `ontoscope exam` was last given.",
    deps=["incidents", "hypotheses_graph"],
    kinds={"scipy"},
    hourly=False,
)
def exam_result(
    context: dg.AssetExecutionContext, config: ExamConfig, lake: LakeResource, model: ModelResource
) -> None:
    tenant = lake.opened.tenant(context.partition_key)
    result = run_exam(tenant, model.gateway(tenant), config.agents)
    plot = base64.b64encode(first_place_plot(result).encode()).decode()
    context.add_asset_metadata(
        {
            "plot": dg.MetadataValue.md(f"![AC@1 of each arm](data:image/svg+xml;base64,{plot})"),
            "arms": table(pl.DataFrame(result.table())),
            **({"model": table(pl.DataFrame(result.model_table()))} if result.model_use else {}),
            "cases": len(result.cases),
            "fingerprint": result.fingerprint,
        }
    )


@partitioned_asset(
    retrieval.DATASET,
    "learning",
    "BM25, vectors and the hybrid, scored on the queries that `ontoscope exam` was last given.",
    deps=["knowledge_index"],
    kinds={"scipy"},
    hourly=False,
)
def memory_exam_result(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    result = retrieval.run_exam(lake.opened.tenant(context.partition_key))
    context.add_asset_metadata({"arms": table(pl.DataFrame(result.table())), "cases": len(result.cases)})
