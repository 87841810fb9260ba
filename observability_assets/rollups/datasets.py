from observability_assets.datasets.declaration import Dataset, Input
from observability_assets.datasets.formats import Parquet
from observability_assets.datasets.inputs import Inputs
from observability_assets.rollups import releases, rollups
from observability_assets.rollups.extending import extend
from resources.config.clock import Window


def _dataset(rollup: rollups.Rollup) -> Dataset:
    main, *others = (Input(table).hours(int(rollup.looks_back)) for table in rollup.tables)
    schema = Parquet(rollup.schema)

    def build(inputs: Inputs) -> object:
        if rollup is rollups.POD_MINUTES:
            return rollups.build(rollup, inputs, inputs.window)
        hours, end = main.hours_for([inputs.hour]), inputs.window.end
        extend(
            inputs, rollup.name, schema, rollup.tables, hours, lambda at: rollups.build(rollup, inputs, Window(at, end))
        )
        return None

    return Dataset(
        rollup.name,
        rollup.description,
        group="rollups",
        version="4",
        inputs=(main.main(), *others),
        schema=schema,
        kinds=("polars", "parquet"),
        build=build,
    )


ASSETS = [*map(_dataset, rollups.ROLLUPS), releases.ASSET]
