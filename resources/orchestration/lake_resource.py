import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import Field, PrivateAttr

from resources.config.cores import give_way
from resources.lake.database import Database, connection_config
from resources.lake.home import open_home
from resources.lake.scratch import scratch_folder
from resources.lake.tenant import Lake
from resources.orchestration.partitions import BULK_TAG
from resources.orchestration.recovery import sign_of_life


class LakeResource(dg.ConfigurableResource["LakeResource"]):
    """The lake under $ONTOSCOPE_HOME, read through the resource `duckdb`."""

    duckdb: dg.ResourceDependency[DuckDBResource]
    # A run is for one key or one range. Scattered hours ride along here, as a run for each would cost far more.
    also_partitions: list[str] = Field(default=[], description="Further partition keys for this run to build.")
    rebuild: bool = Field(default=False, description="Build the selected partitions even if they are not stale.")
    _lake: Lake = PrivateAttr()

    @property
    def opened(self) -> Lake:
        return self._lake

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator["LakeResource"]:
        home, run_id = open_home(), context.run.run_id if context.run else ""
        # Only where Dagster has started a process for the run, since it cannot be undone.
        if context.run and BULK_TAG in context.run.tags and multiprocessing.parent_process():
            give_way()
        # The settings give the defaults, and the resource's own config wins.
        config = connection_config(limit := home.settings.memory_limit_mb) | self.duckdb.connection_config
        duckdb = DuckDBResource(database=self.duckdb.database, connection_config=config)
        with sign_of_life(home, run_id), scratch_folder(home) as spill, duckdb.get_connection() as connection:
            self._lake = Lake(home, Database(connection, spill, limit))
            yield self
