from dataclasses import replace

from observability_assets.datasets.declaration import Dataset, Input
from observability_assets.datasets.formats import Parquet
from observability_assets.datasets.versions import hashed
from observability_assets.detection import sweep
from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.telemetry import TELEMETRY_SETTINGS
from observability_assets.rollups.rollups import POD_MINUTES, ROLLUPS

ASSETS = [
    Dataset(
        sweep.DATASET,
        "What is unusual at the end of each minute, judged against the hour before.",
        group="signals",
        inputs=tuple(replace(Input(each.name).hours(1), is_main=each is not POD_MINUTES) for each in ROLLUPS),
        version=hashed({name: each.version for name, each in DETECTORS.items()})[:8],
        settings=TELEMETRY_SETTINGS,
        schema=Parquet(sweep.STORED, top_by="severity"),
        kinds=("polars", "parquet"),
        build=lambda inputs: sweep.build(inputs, inputs.window),
    )
]
