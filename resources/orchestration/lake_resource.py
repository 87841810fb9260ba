from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg
from dagster_duckdb import DuckDBResource

from resources.database import Database, connection_config
from resources.home import open_home
from resources.lake import Lake, scratch_folder


class LakeResource(dg.ConfigurableResource[None]):
    """The lake under $ONTOSCOPE_HOME, read through in-memory DuckDB."""

    @contextmanager
    def open(self) -> Iterator[Lake]:
        home = open_home()
        duckdb = DuckDBResource(database=":memory:", connection_config=connection_config(home))
        with scratch_folder(home) as spill, duckdb.get_connection() as connection:
            yield Lake(home, Database(connection, spill))
