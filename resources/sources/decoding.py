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
_SURROGATE = r"\\u[dD][89a-fA-F]"
_PAIR = r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}"


@cache
def _database() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect()
    database.execute(named_text(__package__, "sql/macros.sql"))
    return database


def arrow(query: str, documents: pa.Table, **parameters: object) -> pa.Table:
    """Run a query of `sql/` on the table `documents`."""
    with _database().cursor() as cursor:
        cursor.register("documents", documents)
        text = named_text(__package__, f"sql/{query}.sql")
        rows: pa.Table = cursor.sql(text, params=parameters or None).to_arrow_table()
        return rows


def select(query: str, documents: pa.Table, **parameters: object) -> pl.DataFrame:
    return pl.DataFrame(arrow(query, documents, **parameters))


def documents(path: Path, encoding: str, wanted: pl.Expr | None = None) -> Iterator[pl.DataFrame]:
    """Columns `line`, `text` and `valid`. JSON Lines stream, and a broken line costs that line alone.

    Documents that are not `wanted` are dropped before they are parsed.
    """
    wanted = pl.lit(True) if wanted is None else wanted
    may_be_whole = suffix(path) not in (".jsonl", ".ndjson")
    for lines in line_chunks(path, encoding):
        lines = lines.filter(pl.col("text").str.contains(r"\S"))
        if may_be_whole and not checked(lines.head(1))["valid"].all():
            whole = [(line, text) for line, _, text in documents_in(path, encoding)]
            yield checked(pl.DataFrame(whole, lines.schema, orient="row").filter(wanted))
            return
        may_be_whole = False
        yield checked(lines.filter(wanted))


def checked(lines: pl.DataFrame) -> pl.DataFrame:
    texts = lines["text"]
    if texts.str.contains(_SURROGATE).any():
        # A sender that cuts a text may cut an emoji in half. Each match is marked, and a half leaves only its `\u`.
        marked = texts.str.replace_all(rf"(\\\\|{_PAIR})|(\\u)[dD][89a-fA-F][[:xdigit:]]{{2}}", "${1}${2}\x01")
        texts = marked.str.replace_many(["\\u\x01", "\x01"], ["\\ufffd", ""])
    return lines.with_columns(texts, select("json_valid", texts.to_frame().to_arrow())["valid"])


def decoded(chunk: pl.DataFrame, query: str, mark: str, expected: str, **parameters: object) -> pl.DataFrame:
    """The query's rows for the documents that have the `mark` of their format, and a rejected row for each other."""
    fits = chunk["valid"] & chunk["text"].str.contains(mark)
    rows = select(query, chunk.filter(fits).to_arrow(), **parameters)
    return pl.concat([rows, rejected(chunk.filter(~fits), expected)], how="diagonal_relaxed")


def rejected(chunk: pl.DataFrame, expected: str) -> pl.DataFrame:
    problem = pl.when("valid").then(pl.lit(f"not {expected}")).otherwise(pl.lit("not valid JSON"))
    return chunk.select("line", problem=problem, raw="text")
