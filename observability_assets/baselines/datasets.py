from observability_assets.baselines import profiles
from observability_assets.datasets.declaration import Dataset
from observability_assets.datasets.formats import Parquet

ASSETS = [
    Dataset(
        profiles.DAYS,
        "Each metric's median and range in the 24 hours before this one, for each service or node.",
        group="baselines",
        version="2",
        inputs=profiles.DAY_INPUTS,
        schema=Parquet(profiles.DAYS_SCHEMA),
        kinds=("numpy", "parquet"),
        build=lambda inputs: profiles.build_day(inputs, inputs.hour),
    ),
    Dataset(
        profiles.PROFILES,
        "The band in which each metric is expected to stay in this hour, going by the two weeks before it.",
        group="baselines",
        version="2",
        inputs=profiles.PROFILE_INPUTS,
        schema=Parquet(profiles.SCHEMA),
        kinds=("numpy", "parquet"),
        build=lambda inputs: profiles.build(inputs, inputs.hour),
    ),
]
