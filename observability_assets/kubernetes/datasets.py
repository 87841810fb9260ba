from observability_assets.datasets.declaration import Dataset, Input
from observability_assets.datasets.formats import Parquet
from observability_assets.kubernetes import hourly
from observability_assets.kubernetes.history import OBJECTS
from observability_assets.rollups.sightings import SIGHTINGS

ASSETS = [
    Dataset(
        hourly.DATASET,
        "What has been wrong in Kubernetes for a minute or more, each time that the cluster was seen.",
        group="signals",
        inputs=(Input(OBJECTS.asset).main(), OBJECTS, *(Input(rollup.name).hours(1) for rollup in SIGHTINGS)),
        settings=("environment",),
        schema=Parquet(hourly.SCHEMA, top_by="severity"),
        kinds=("kubernetes", "parquet"),
        build=lambda inputs: hourly.build(inputs, inputs.window),
    )
]
