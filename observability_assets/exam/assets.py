import base64

import dagster as dg
import polars as pl

from observability_assets.exam.plot import first_place_plot
from observability_assets.exam.result import DATASET
from observability_assets.exam.sitting import sit
from resources.orchestration.building import partitioned_asset, table
from resources.orchestration.lake_resource import LakeResource


@partitioned_asset(
    DATASET,
    "learning",
    "Every ranker scored on the answer key that `ontoscope exam` was last given.",
    deps=["incidents", "hypotheses_graph"],
    kinds={"scipy"},
    hourly=False,
)
def exam_result(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    result = sit(lake.opened.tenant(context.partition_key))
    plot = base64.b64encode(first_place_plot(result).encode()).decode()
    context.add_asset_metadata(
        {
            "plot": dg.MetadataValue.md(f"![AC@1 of each arm](data:image/svg+xml;base64,{plot})"),
            "arms": table(pl.DataFrame(result.table())),
            "cases": len(result.cases),
            "fingerprint": result.fingerprint,
        }
    )
