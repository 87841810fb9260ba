"""In-memory DuckDB over Parquet files."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from itertools import chain, islice
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

ROWS_A_GROUP = 122_880
_WHOLE_NUMBERS = (pa.int64(), pa.timestamp("us", "UTC"))
_TEXTS = (pa.large_string(), pa.string_view(), pa.dictionary(pa.int32(), pa.large_string()))
_OPTIONAL = ("resource", "attributes", "events", "dropped")
_MOSTLY_DISTINCT = ("trace_id", "span_id", "parent_id", "message", "events", "links")


@cache
def named_text(package: str, name: str) -> str:
    """A SQL or SPARQL file that ships with a package."""
    return files(package).joinpath(name).read_text(encoding="utf-8")


def as_text(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.col(pl.Categorical).cast(pl.String)) if pl.Categorical in rows.dtypes else rows


def arrow_schema(schema: Mapping[str, Any]) -> pa.Schema:
    fields = pl.DataFrame(schema=schema).to_arrow().schema
    return pa.schema({each.name: pa.string() if each.type == pa.large_string() else each.type for each in fields})


def as_arrow(rows: pl.DataFrame) -> pa.Table:
    """Without copying its texts."""
    return rows.to_arrow(compat_level=pl.CompatLevel.newest())


def write_parquet(schema: pa.Schema, parts: Iterable[pa.Table], target: Path) -> int:
    """Stream tables to a Parquet file, and return its number of rows."""
    # As differences, times and durations decode twice as fast.
    differences = {each.name: "DELTA_BINARY_PACKED" for each in schema if each.type in _WHOLE_NUMBERS}
    coded = [each.name for each in schema if each.name not in (*differences, *_MOSTLY_DISTINCT)]
    options: dict[str, Any] = {"use_dictionary": coded, "column_encoding": differences, "compression": "zstd"}
    # They cost time, and no reader skips row groups by a name or an id.
    options["write_statistics"] = [each.name for each in schema if each.type != pa.string() or each.name in _OPTIONAL]
    rows, filled = 0, filter(len, parts)
    first = list(islice(filled, 1))
    # Any form of text is stored alike, so it is not converted.
    texts = {each.name: each for part in first for each in part.schema if each.type in _TEXTS}
    schema = pa.schema(texts.get(each.name, each) if each.type == pa.string() else each for each in schema)
    # Without Arrow's schema every such form is read as plain text. Only a vector's length needs it.
    options["store_schema"] = any(pa.types.is_fixed_size_list(each.type) for each in schema)
    with pq.ParquetWriter(target, schema, **options) as writer:
        for part in chain(first, filled):
            writer.write_table(part.cast(schema), ROWS_A_GROUP)
            rows += len(part)
    return rows


def connection_config(memory_limit_mb: int) -> dict[str, Any]:
    return {
        "memory_limit": f"{memory_limit_mb}MB",
        "autoinstall_known_extensions": False,
        # It would fill the limit with copies of files that the system already caches.
        "enable_external_file_cache": False,
    }


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection, spill: Path, memory_limit_mb: int) -> None:
        self._connection, self._spill, self.memory_limit_mb = connection, spill, memory_limit_mb
        self.run("SET temp_directory = $folder", {"folder": str(spill)})
        self.run("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        # DuckDB's own hash often takes two names for one if they differ only in eighth bytes, as numbered pods do.
        self.run("CREATE OR REPLACE TEMP MACRO name_hash(name) AS hash(name::VARCHAR, '.' || name)")

    def run(self, sql: str, parameters: Mapping[str, object] | None = None) -> None:
        self._connection.execute(sql, parameters)

    def frame(self, sql: str, parameters: Mapping[str, object] | None = None) -> pl.DataFrame:
        return pl.DataFrame(self.arrow(sql, parameters))

    def arrow(self, sql: str, parameters: Mapping[str, object] | None = None) -> pa.Table:
        rows: pa.Table = self._connection.sql(sql, params=parameters).to_arrow_table()
        return rows

    def count(self, sql: str, parameters: Mapping[str, object] | None = None) -> int:
        return int(self._connection.execute(sql, parameters).fetchall()[0][0])

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._spill) as folder:
            yield Path(folder)

    @contextmanager
    def another(self) -> Iterator["Database"]:
        """An empty database, whose tables cannot clash with this one's."""
        with self.scratch() as spill, connect(spill, self.memory_limit_mb) as other:
            yield other

    def bind(self, name: str, rows: pl.DataFrame | pa.Table) -> None:
        self._connection.register(name, rows.to_arrow() if isinstance(rows, pl.DataFrame) else rows)

    def bind_files(self, name: str, paths: Sequence[Path], schema: pa.Schema) -> None:
        """Make Parquet files readable as one table, which is empty if there are none."""
        names = [str(path) for path in paths]
        rows = self._connection.read_parquet(names, hive_partitioning=False) if names else schema.empty_table()
        self._connection.register(name, rows)

    def bind_query(self, name: str, sql: str) -> None:
        self._connection.register(name, self._connection.sql(sql))


@contextmanager
def connect(spill: Path, memory_limit_mb: int) -> Iterator[Database]:
    with duckdb.connect(config=connection_config(memory_limit_mb)) as connection:
        yield Database(connection, spill, memory_limit_mb)
