from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import Field

from resources.database import Database, connection_config
from resources.home import open_home
from resources.lake import Lake, scratch_folder


class LakeResource(dg.ConfigurableResource[None]):
    """The lake under $ONTOSCOPE_HOME, read through in-memory DuckDB."""

    # A run is for one key or one range. Scattered hours ride along here, as a run for each would cost far more.
    also_partitions: list[str] = Field(default=[], description="Further partition keys for this run to build.")

    @contextmanager
    def open(self) -> Iterator[Lake]:
        home = open_home()
        duckdb = DuckDBResource(database=":memory:", connection_config=connection_config(home))
        with scratch_folder(home) as spill, duckdb.get_connection() as connection:
            yield Lake(home, Database(connection, spill))
