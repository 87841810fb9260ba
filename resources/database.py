"""In-memory DuckDB over Parquet files."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa

from resources.home import Home


@cache
def named_text(package: str, name: str) -> str:
    """A SQL or SPARQL file that ships with a package."""
    return files(package).joinpath(name).read_text(encoding="utf-8")


def connection_config(home: Home) -> dict[str, str | bool]:
    return {
        "memory_limit": f"{home.settings.memory_limit_mb}MB",
        "autoinstall_known_extensions": False,
    }


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection, spill: Path) -> None:
        self._connection = connection
        self.run("SET temp_directory = $folder", {"folder": str(spill)})
        self.run("SET TimeZone = 'UTC'; SET enable_progress_bar = false")

    def run(self, sql: str, parameters: Mapping[str, object] | None = None) -> None:
        self._connection.execute(sql, parameters)

    def frame(self, sql: str, parameters: Mapping[str, object] | None = None) -> pl.DataFrame:
        return pl.DataFrame(self._connection.sql(sql, params=parameters).to_arrow_table())

    def count(self, sql: str, parameters: Mapping[str, object] | None = None) -> int:
        return int(self._connection.execute(sql, parameters).fetchall()[0][0])

    def write(self, sql: str, parameters: Mapping[str, object], target: Path) -> int:
        """Stream a query's result to a Parquet file, and return its number of rows."""
        copy = f"COPY ({sql}) TO $target (FORMAT parquet, COMPRESSION zstd)"
        return self.count(copy, {**parameters, "target": str(target)})

    def bind(self, name: str, rows: pl.DataFrame) -> None:
        self._connection.register(name, rows.to_arrow())

    def bind_files(self, name: str, paths: Sequence[Path], schema: pa.Schema) -> None:
        """Make Parquet files readable as one table, which is empty if there are none."""
        names = [str(path) for path in paths]
        rows = self._connection.read_parquet(names, hive_partitioning=False) if names else schema.empty_table()
        self._connection.register(name, rows)
