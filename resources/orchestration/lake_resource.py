from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import Field, PrivateAttr

from resources.lake.database import Database, connection_config
from resources.lake.home import open_home
from resources.lake.tenant import Lake, scratch_folder
from resources.orchestration.upkeep import sign_of_life


class LakeResource(dg.ConfigurableResource["LakeResource"]):
    """The lake under $ONTOSCOPE_HOME, read through in-memory DuckDB."""

    # A run is for one key or one range. Scattered hours ride along here, as a run for each would cost far more.
    also_partitions: list[str] = Field(default=[], description="Further partition keys for this run to build.")
    _lake: Lake = PrivateAttr()

    @property
    def opened(self) -> Lake:
        return self._lake

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator["LakeResource"]:
        home = open_home()
        duckdb = DuckDBResource(database=":memory:", connection_config=connection_config(home))
        run_id = context.run.run_id if context.run else ""
        with sign_of_life(home, run_id), scratch_folder(home) as spill, duckdb.get_connection() as connection:
            self._lake = Lake(home, Database(connection, spill))
            yield self
