"""In-memory DuckDB over Parquet files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from resources.lake.home import Home

ROWS_A_GROUP = 122_880
_WHOLE_NUMBERS = (pa.int64(), pa.timestamp("us", "UTC"))
_MOSTLY_DISTINCT = ("trace_id", "span_id", "parent_id", "message")


@cache
def named_text(package: str, name: str) -> str:
    """A SQL or SPARQL file that ships with a package."""
    return files(package).joinpath(name).read_text(encoding="utf-8")


def as_text(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.col(pl.Categorical).cast(pl.String))


def write_parts(parts: Iterator[pl.DataFrame], target: Path) -> int:
    """Stream one or more frames to a Parquet file, and return its number of rows."""
    first = next(parts).to_arrow()
    return _write(first.schema, chain([first], (part.to_arrow() for part in parts)), target)


def _write(schema: pa.Schema, parts: Iterable[pa.Table], target: Path) -> int:
    """As differences, times and durations decode twice as fast."""
    differences = {each.name: "DELTA_BINARY_PACKED" for each in schema if each.type in _WHOLE_NUMBERS}
    coded = [each.name for each in schema if each.name not in (*differences, *_MOSTLY_DISTINCT)]
    options: dict[str, Any] = {"use_dictionary": coded, "column_encoding": differences, "compression": "zstd"}
    rows = 0
    with pq.ParquetWriter(target, schema, **options) as writer:
        for part in filter(len, parts):
            writer.write_table(part, ROWS_A_GROUP)
            rows += len(part)
    return rows


def connection_config(home: Home) -> dict[str, str | bool]:
    return {
        "memory_limit": f"{home.settings.memory_limit_mb}MB",
        "autoinstall_known_extensions": False,
        # It would fill the limit with copies of files that the system already caches.
        "enable_external_file_cache": False,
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

    def write(self, queries: Sequence[str], parameters: Mapping[str, object], target: Path) -> int:
        """Stream one result after another to a Parquet file, and return its number of rows."""
        readers = (self._connection.sql(sql, params=parameters).to_arrow_reader(ROWS_A_GROUP) for sql in queries)
        batches = chain(first := next(readers), chain.from_iterable(readers))
        return _write(first.schema, (pa.Table.from_batches([batch]) for batch in batches), target)

    def bind(self, name: str, rows: pl.DataFrame) -> None:
        self._connection.register(name, rows.to_arrow())

    def bind_files(self, name: str, paths: Sequence[Path], schema: pa.Schema) -> None:
        """Make Parquet files readable as one table, which is empty if there are none."""
        names = [str(path) for path in paths]
        rows = self._connection.read_parquet(names, hive_partitioning=False) if names else schema.empty_table()
        self._connection.register(name, rows)
