import dagster as dg
import polars as pl
from pydantic import Field

from observability_assets.datasets.events import dagster_metadata
from observability_assets.remediation import execution
from resources.config.errors import InputError
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import FIX_JOB, incident_key


class FixConfig(dg.Config):
    tenant: str
    incident: str
    dry_run: bool = Field(default=True, description="Only show the steps, and whatever would stop them.")


@dg.op
def run_steps(context: dg.OpExecutionContext, config: FixConfig, lake: LakeResource) -> None:
    try:
        run = execution.run(lake.opened.tenant(config.tenant), config.incident, config.dry_run)
    except InputError as refusal:
        raise dg.Failure(str(refusal), allow_retries=False) from None
    steps = dagster_metadata({"steps": pl.DataFrame(map(vars, run.steps))})
    if not run.dry_run:
        key = incident_key(config.tenant, config.incident)
        context.log_event(dg.AssetMaterialization(execution.FIX_RUNS, metadata=steps, partition=key))
    if run.failures:
        raise dg.Failure(run.failures[0], steps, allow_retries=False)
    context.add_output_metadata({**steps, "dry run": run.dry_run, "obstacles": "; ".join(run.obstacles) or "none"})


@dg.job(name=FIX_JOB, tags={"dagster/priority": "10"})
def run_fix() -> None:
    """Runs the approved steps of an incident's card, once. By default it is a dry run."""
    run_steps()
