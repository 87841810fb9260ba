from dataclasses import replace

import polars as pl

from observability_assets.baselines import profiles
from observability_assets.datasets.declaration import Dataset, Input
from observability_assets.datasets.formats import Parquet
from observability_assets.datasets.inputs import Inputs
from observability_assets.datasets.versions import hashed
from observability_assets.detection import anomalies, sweep
from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.metric_history import OWNER, summary_of
from observability_assets.detection.telemetry import TELEMETRY_SETTINGS, Telemetry
from observability_assets.rollups.rollups import METRIC_MINUTES, POD_MINUTES, ROLLUPS
from resources.config.clock import HOUR, Window

# A large tenant's services are summarised some at a time, to bound the memory.
MINUTES_AT_ONCE = 600_000


def _hour_before(inputs: Inputs) -> list[pl.DataFrame]:
    hour = inputs.hour - HOUR
    version = inputs.version(METRIC_MINUTES.name, hour)
    parts, hours = 1 + (version.rows if version else 0) // MINUTES_AT_ONCE, Window(hour - HOUR, inputs.hour)
    panels = (Telemetry(inputs, [hours], OWNER.hash() % parts == part).metrics for part in range(parts))
    return [summary_of(panels, hour)]


ASSETS = [
    Dataset(
        profiles.HOURS,
        "Each metric's mean and range in the hour before this one, for each service or node.",
        group="baselines",
        inputs=(Input(METRIC_MINUTES.name, back=(1,)).main(), *(Input(each.name, back=(1, 2)) for each in ROLLUPS)),
        version="2",
        settings=TELEMETRY_SETTINGS,
        schema=Parquet(profiles.HOURS_SCHEMA),
        kinds=("polars", "parquet"),
        build=_hour_before,
    ),
    Dataset(
        sweep.DATASET,
        "What is unusual at the end of each minute, judged against the hour before and each metric's profile.",
        group="signals",
        parts=(anomalies.PART,),
        inputs=(
            *(replace(Input(each.name).hours(1), is_main=each is not POD_MINUTES) for each in ROLLUPS),
            Input(profiles.PROFILES),
        ),
        version=hashed({name: each.version for name, each in DETECTORS.items()})[:8],
        settings=TELEMETRY_SETTINGS,
        schema=Parquet(sweep.STORED, top_by="severity"),
        kinds=("polars", "parquet"),
        build=sweep.build,
    ),
]
