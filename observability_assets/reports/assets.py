import dagster as dg

from observability_assets.reports import composing, notifying
from observability_assets.reports.links import incident_url
from observability_assets.reports.rendering import as_markdown
from observability_assets.reports.report import DATASET
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import incidents
from resources.orchestration.trace_resource import TraceResource


@dg.asset(name=DATASET, group_name="incidents", deps=["fix_card"], kinds={"duckdb"}, partitions_def=incidents)
def report(context: dg.AssetExecutionContext, lake: LakeResource, trace: TraceResource) -> None:
    """What the incident's page shows: the answer, its charts and examples, the call graph and the timeline."""
    name, incident_id = context.partition_key.split(":")
    tenant = lake.opened.tenant(name)
    with trace.asset(context):
        made = composing.build(tenant, incident_id, context.run.run_id)
    page = {"page": dg.MetadataValue.url(url)} if (url := incident_url(tenant, incident_id)) else {}
    context.add_asset_metadata({"summary": dg.MetadataValue.md(as_markdown("summary.md", made)), **page})


@dg.asset(name=notifying.DATASET, group_name="incidents", deps=[report], kinds={"python"}, partitions_def=incidents)
def notification(context: dg.AssetExecutionContext, lake: LakeResource, trace: TraceResource) -> None:
    """Tells the tenant's webhook of a new incident, and again only when the answer changes."""
    name, incident_id = context.partition_key.split(":")
    with trace.asset(context):
        context.add_asset_metadata({"outcome": notifying.notify(lake.opened.tenant(name), incident_id)})
