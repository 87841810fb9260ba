from observability_assets.datasets.declaration import Dataset, Input
from observability_assets.datasets.formats import Parquet
from observability_assets.rollups import releases, rollups


def _dataset(rollup: rollups.Rollup) -> Dataset:
    main, *others = (Input(table).hours(int(rollup.looks_back)) for table in rollup.tables)
    return Dataset(
        rollup.name,
        rollup.description,
        group="rollups",
        version="4",
        inputs=(main.main(), *others),
        schema=Parquet(rollup.schema),
        kinds=("polars" if rollup.tally else "duckdb", "parquet"),
        build=lambda inputs: rollups.build(rollup, inputs, inputs.window),
    )


ASSETS = [*map(_dataset, rollups.ROLLUPS), releases.ASSET]
