"""The Dagster code location."""

import warnings

import dagster as dg

# Partitioned checks and partition mappings warn on every use. Dagster's version is pinned instead.
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)

from dagster_duckdb import DuckDBResource

from observability_assets.datasets.assets import definition_of
from observability_assets.datasets.planning import Planner
from observability_assets.feedback.datasets import LEARNT
from observability_assets.registry import GRAPH
from observability_assets.remediation.assets import run_fix
from observability_assets.reports.on_call.datasets import due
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
from sensors.on_call import on_call

_named = dg.AssetSelection.assets
_JOBS = {
    partitions.HARVEST_JOB: (
        _named(*(asset.name for asset in GRAPH.hourly)),
        "Builds a tenant's hours, from landed rows to ranked causes.",
    ),
    partitions.CATALOGUE_JOB: (
        _named("catalogue_graph").upstream().materializable(),
        "Loads a tenant's catalogue into the graph.",
    ),
    partitions.INCIDENTS_JOB: (_named("incidents"), "Brings a tenant's incidents up to date."),
    partitions.PRIORS_JOB: (
        (_named("verdicts", "confirmations").downstream() & _named(*LEARNT).upstream()).materializable(),
        "Learns from a tenant's confirmed incidents.",
    ),
    partitions.EXAM_JOB: (_named("exam_result"), "Scores every ranker on a tenant's answer key."),
    partitions.MEMORY_EXAM_JOB: (_named("memory_exam_result"), "Scores each way of searching on a tenant's queries."),
    partitions.SERIES_EXAM_JOB: (_named("series_exam_result"), "Scores the anomalies on a tenant's labelled windows."),
    partitions.KNOWLEDGE_JOB: (
        _named("knowledge_index", "retrieval_adapter"),
        "Indexes a tenant's runbooks, postmortems, tickets and incidents, and tunes the search.",
    ),
    partitions.RETENTION_JOB: (_named("retention"), "Deletes a tenant's expired hours."),
    partitions.INVESTIGATION_JOB: (
        _named(*GRAPH.downstream("evidence_bundle")).materializable(),
        "Ranks an incident's causes, proposes a fix, and tells the team.",
    ),
    partitions.ON_CALL_JOB: (_named("slack_threads", "pagerduty_notes"), "Brings Slack and PagerDuty up to date."),
}
# The queue keeps a place that bulk work cannot take, so an investigation never waits for a backfill.
_BULK, _URGENT = {partitions.BULK_TAG: "true"}, {"dagster/priority": "10"}
_URGENT_JOBS = (partitions.INVESTIGATION_JOB, partitions.ON_CALL_JOB)
# Dagster gives a run's config to a resource inside another only if it is configured at launch.
_duckdb = DuckDBResource.configure_at_launch(database=":memory:")

defs = dg.Definitions(
    assets=[definition_of(GRAPH, asset) for asset in GRAPH],
    jobs=[
        *(
            dg.define_asset_job(name, assets, description=about, tags=_URGENT if name in _URGENT_JOBS else _BULK)
            for name, (assets, about) in _JOBS.items()
        ),
        run_fix,
    ],
    schedules=[hourly_harvest, daily_retention, daily_knowledge],
    sensors=[
        new_data(Planner(GRAPH).due),
        incident_refresh([each.asset for each in GRAPH["incidents"].inputs if each.back is None and not each.part]),
        new_evidence,
        on_call(due),
        dg.AutomationConditionSensorDefinition(
            "new_feedback",
            target=dg.AssetSelection.all(),
            run_tags=_BULK,
            minimum_interval_seconds=60,
            default_status=dg.DefaultSensorStatus.RUNNING,
            description="Evaluates the automation conditions, which carry a tenant's feedback and catalogue onwards.",
        ),
    ],
    resources={
        "duckdb": _duckdb,
        "lake": LakeResource(duckdb=_duckdb),
        "model": ModelResource(),
        "trace": TraceResource(),
    },
    # A process for each step would cost far more than the steps. Runs are what go in parallel.
    executor=dg.in_process_executor,
)
