import dagster as dg
import polars as pl

from observability_assets.incidents import register
from resources.lake.incident_files import REGISTER
from resources.lake.partition import Partition
from resources.lake.tenant import Tenant
from resources.orchestration.building import PREVIEW_ROWS, Metadata, build_each, partitioned_asset, table
from resources.orchestration.lake_resource import LakeResource


@partitioned_asset(
    REGISTER,
    "incidents",
    "Groups of alerts, and stretches of trouble that the detectors found, over all of the tenant's hours.",
    deps=["signals_graph", "alerts", "topology_graph"],
    kinds={"polars"},
    hourly=False,
)
def incidents(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    build_each(context, lake, _build)


def _build(tenant: Tenant, partition: Partition) -> Metadata:
    found = register.refresh(tenant)
    latest = [
        {
            **incident.model_dump(mode="json", include={"id", "start", "end", "alerts"}),
            "on": ", ".join(incident.components),
        }
        for incident in found[: -PREVIEW_ROWS - 1 : -1]
    ]
    counts = {"incidents": len(found), "open": sum(incident.status == "open" for incident in found)}
    return {**counts, "latest": table(pl.DataFrame(latest))} if latest else counts
