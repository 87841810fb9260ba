"""OTLP export requests for traces, logs and metrics, as JSON, JSON Lines or protobuf."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa

from resources.config.errors import InputError
from resources.sources import otlp_json
from resources.sources.decoding import JSON_SUFFIXES, documents, rejected, select
from resources.sources.otlp_json import holds
from resources.sources.otlp_values import Decode, with_plain_values
from resources.sources.reading import Reading, ReadOptions, files_under, suffix

PROTOBUF_SUFFIXES = (".pb", ".binpb", ".proto", ".protobuf", ".bin")
TABLES = ("spans", "logs", "metrics")


def read(path: Path, options: ReadOptions, only: str | None = None) -> Iterator[Reading]:
    """With `only`, every request is taken to be for that table."""
    for file in files_under(path, [*JSON_SUFFIXES, *PROTOBUF_SUFFIXES]):
        absent: set[str] = set()
        # The table of each protobuf request, so that it is worked out once for the three readings.
        tables: list[str] = []
        for table in [only] if only else TABLES:
            if suffix(file) in PROTOBUF_SUFFIXES:
                yield Reading(file, table, _protobuf(file, table, bool(only), tables))
            else:
                yield Reading(file, table, _json(file, options.encoding, table, bool(only), absent))


def json_rows(chunk: pl.DataFrame, table: str, only: bool) -> pl.DataFrame:
    """The rows for that table in a chunk of documents."""
    expected = f"an OTLP export request for {table}" if only else "an OTLP export request"
    requests = otlp_json.standard(chunk.filter("valid")).with_columns(own=holds(table))
    own, others = (
        requests.filter("own"),
        pl.concat([requests.filter(~pl.col("own")).drop("own"), chunk.filter(~pl.col("valid"))]),
    )
    parts = []
    if len(own):
        parts += [rows(table, otlp_json.requests(own, table), otlp_json.decode), otlp_json.misshapen(own, table)]
    if only:
        for other in (each for each in TABLES if each != table):
            problem = f"the request also holds {other}, which were left out; send them on their own"
            parts.append(own.filter(holds(other)).select("line", problem=pl.lit(problem)))
    else:
        # What is none of the three is rejected once, with the spans.
        is_foreign = ~pl.col("valid") | ~pl.any_horizontal(map(holds, TABLES))
        others = others.filter(is_foreign) if table == TABLES[0] else others.clear()
    return pl.concat([*parts, rejected(others, expected)], how="diagonal_relaxed")


def _json(file: Path, encoding: str, table: str, only: bool, absent: set[str]) -> Iterator[pl.DataFrame]:
    """Reading the spans notes the tables that are `absent`, so that most files are read only once."""
    if table in absent:
        return
    sees_all, unseen = only or table == TABLES[0], set(TABLES[1:])
    for chunk in filter(len, documents(file, encoding, None if sees_all else holds(table))):
        unseen = {other for other in unseen if not chunk.select(holds(other).any()).item()}
        yield json_rows(chunk, table, only)
    if sees_all:
        absent.update(unseen)


def _protobuf(file: Path, table: str, only: bool, tables: list[str]) -> Iterator[pl.DataFrame]:
    # Imported only when needed, to keep it out of every command's start.
    from resources.sources.otlp_protobuf import decode, requests

    try:
        yield from (rows(table, batch, decode) for batch in requests(file, table, only, tables))
    except ValueError as error:
        raise InputError(f"{file} is not an OTLP export request for {table}: {error}") from None


def rows(table: str, requests: pa.Table, decode: Decode) -> pl.DataFrame:
    plain = with_plain_values(requests["request"].combine_chunks(), decode)
    return select(f"otlp_{table}", pa.table({"line": requests["line"], "request": plain}))
