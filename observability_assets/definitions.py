"""The Dagster code location."""

import warnings

import dagster as dg

# Partitioned checks and partition mappings warn on every use. Dagster's version is pinned instead.
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)

from observability_assets.detection import assets as signals
from observability_assets.enrichers import assets as enrichers
from observability_assets.exam.assets import exam_result, memory_exam_result
from observability_assets.incidents.assets import incidents
from observability_assets.investigation.assets import evidence_bundle, investigation, priors
from observability_assets.knowledge.assets import knowledge_index
from observability_assets.lake import assets as lake
from observability_assets.ranking import assets as ranking
from observability_assets.remediation.assets import fix_card, run_fix
from observability_assets.reports.assets import notification, report
from resources.orchestration import partitions
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.model_resource import ModelResource
from resources.orchestration.trace_resource import TraceResource
from sensors.daily_knowledge import daily_knowledge
from sensors.daily_retention import daily_retention
from sensors.hourly_harvest import hourly_harvest
from sensors.incident_refresh import incident_refresh
from sensors.new_data import new_data
from sensors.new_evidence import new_evidence

PIPELINE = [*lake.ASSETS, *signals.ASSETS, *enrichers.ASSETS, *ranking.ASSETS]
HOURLY_ASSETS = [asset for asset in PIPELINE if asset.partitions_def is partitions.tenant_hours]
_CATALOGUE_ASSETS = [asset for asset in PIPELINE if asset.partitions_def is partitions.tenants]

_JOBS = {
    partitions.HARVEST_JOB: (HOURLY_ASSETS, "Builds a tenant's hours, from landed rows to ranked causes."),
    partitions.CATALOGUE_JOB: (_CATALOGUE_ASSETS, "Loads a tenant's catalogue into the graph."),
    partitions.INCIDENTS_JOB: ([incidents], "Brings a tenant's incidents up to date."),
    partitions.PRIORS_JOB: ([priors], "Learns from a tenant's confirmed incidents."),
    partitions.EXAM_JOB: ([exam_result], "Scores every ranker on a tenant's answer key."),
    partitions.MEMORY_EXAM_JOB: ([memory_exam_result], "Scores each way of searching on a tenant's queries."),
    partitions.KNOWLEDGE_JOB: ([knowledge_index], "Indexes a tenant's runbooks, postmortems, tickets and incidents."),
    partitions.RETENTION_JOB: ([lake.retention], "Deletes a tenant's expired hours."),
    partitions.INVESTIGATION_JOB: (
        [evidence_bundle, investigation, fix_card, report, notification],
        "Ranks an incident's causes, proposes a fix, and tells the team.",
    ),
}
# The queue keeps a place that bulk work cannot take, so an investigation never waits for a backfill.
_BULK, _URGENT = {"ontoscope/bulk": "true"}, {"dagster/priority": "10"}

defs = dg.Definitions(
    assets=[asset for assets, _ in _JOBS.values() for asset in assets],
    asset_checks=[*lake.CHECKS, *enrichers.CHECKS, *ranking.CHECKS],
    jobs=[
        *(
            dg.define_asset_job(
                name, assets, description=about, tags=_URGENT if name == partitions.INVESTIGATION_JOB else _BULK
            )
            for name, (assets, about) in _JOBS.items()
        ),
        run_fix,
    ],
    schedules=[hourly_harvest, daily_retention, daily_knowledge],
    sensors=[new_data, incident_refresh, new_evidence],
    resources={"lake": LakeResource(), "model": ModelResource(), "trace": TraceResource()},
    # A process for each step would cost far more than the steps. Runs are what go in parallel.
    executor=dg.in_process_executor,
)
