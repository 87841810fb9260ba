import dagster as dg
import polars as pl
from pydantic import Field

from observability_assets.remediation import execution, proposal
from observability_assets.remediation.card import DATASET
from resources.config.errors import InputError
from resources.orchestration.building import table
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import FIX_JOB, incidents
from resources.orchestration.trace_resource import TraceResource


class FixConfig(dg.Config):
    tenant: str
    incident: str
    dry_run: bool = Field(default=True, description="Only show the steps, and whatever would stop them.")


@dg.asset(name=DATASET, group_name="incidents", deps=["investigation"], kinds={"python"}, partitions_def=incidents)
def fix_card(context: dg.AssetExecutionContext, lake: LakeResource, trace: TraceResource) -> None:
    """The cause, its owner, and the steps that the memory proposes, for a person to approve."""
    tenant, incident_id = context.partition_key.split(":")
    with trace.asset(context):
        card = proposal.build(lake.opened.tenant(tenant), incident_id)
    about = card.model_dump(
        include={"id", "component", "reason", "owner", "citation", "verified_in_production", "note"}
    )
    steps = {"steps": table(pl.DataFrame({"step": card.steps}))} if card.steps else {}
    context.add_asset_metadata({name: value for name, value in about.items() if value not in (None, "")} | steps)


@dg.op
def run_steps(context: dg.OpExecutionContext, config: FixConfig, lake: LakeResource) -> None:
    try:
        run = execution.run(lake.opened.tenant(config.tenant), config.incident, config.dry_run)
    except InputError as refusal:
        raise dg.Failure(str(refusal), allow_retries=False) from None
    steps = {"steps": table(pl.DataFrame(map(vars, run.steps)))}
    if run.failures:
        raise dg.Failure(run.failures[0], steps, allow_retries=False)
    context.add_output_metadata({**steps, "dry run": run.dry_run, "obstacles": "; ".join(run.obstacles) or "none"})


@dg.job(name=FIX_JOB, tags={"dagster/priority": "10"})
def run_fix() -> None:
    """Runs the approved steps of an incident's card, once. By default it is a dry run."""
    run_steps()
