"""Telemetry that comes as JSON is taken apart by SQL, a chunk of documents at a time."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa

from resources.lake.database import named_text
from resources.sources.reading import suffix
from resources.sources.records import documents_in
from resources.sources.text_file import line_chunks

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


@cache
def _database() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect()
    database.execute(named_text(__package__, "sql/macros.sql"))
    return database


def select(query: str, documents: pa.Table, **parameters: object) -> pl.DataFrame:
    """Run a query of `sql/` on the table `documents`."""
    with _database().cursor() as cursor:
        cursor.register("documents", documents)
        text = named_text(__package__, f"sql/{query}.sql")
        return pl.DataFrame(cursor.sql(text, params=parameters or None).to_arrow_table())


def documents(path: Path, encoding: str) -> Iterator[pl.DataFrame]:
    """Columns `line`, `text` and `valid`. JSON Lines stream, and a broken line costs that line alone."""
    for number, lines in enumerate(line_chunks(path, encoding)):
        chunk = select("json_lines", lines.to_arrow())
        if number == 0 and suffix(path) not in (".jsonl", ".ndjson") and not chunk["valid"].head(1).all():
            whole = [(line, text, True) for line, _, text in documents_in(path, encoding)]
            yield pl.DataFrame(whole, chunk.schema, orient="row")
            return
        yield chunk


def decoded(chunk: pl.DataFrame, query: str, mark: str, expected: str, **parameters: object) -> pl.DataFrame:
    """The query's rows for the documents that have the `mark` of their format, and a rejected row for each other."""
    fits = pl.col("valid") & pl.col("text").str.contains(mark)
    problem = pl.when("valid").then(pl.lit(f"not {expected}")).otherwise(pl.lit("not valid JSON"))
    others = chunk.filter(~fits).select("line", problem=problem, raw="text")
    return pl.concat([select(query, chunk.filter(fits).to_arrow(), **parameters), others], how="diagonal_relaxed")
