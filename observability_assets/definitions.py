"""The Dagster code location."""

import warnings

import dagster as dg

# Partitioned checks and partition mappings warn on every use. Dagster's version is pinned instead.
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)

from observability_assets.enrichers import assets as enrichers
from observability_assets.lake import assets as lake
from observability_assets.ranking import assets as ranking
from observability_assets.signals import assets as signals
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.partitions import HARVEST_JOB
from sensors.hourly_harvest import hourly_harvest

HOURLY_ASSETS = [*lake.ASSETS, *signals.ASSETS, *enrichers.ASSETS, *ranking.ASSETS]

harvest = dg.define_asset_job(
    HARVEST_JOB, HOURLY_ASSETS, description="Builds a tenant's hours, from landed rows to ranked causes."
)

defs = dg.Definitions(
    assets=HOURLY_ASSETS,
    asset_checks=[*lake.CHECKS, *enrichers.CHECKS],
    jobs=[harvest],
    schedules=[hourly_harvest],
    resources={"lake": LakeResource()},
    # A process for each step would cost far more than the steps. Runs are what go in parallel.
    executor=dg.in_process_executor,
)
