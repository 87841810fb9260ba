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
        for table in [only] if only else TABLES:
            if suffix(file) in PROTOBUF_SUFFIXES:
                yield Reading(file, table, _protobuf(file, table, bool(only)))
            else:
                yield Reading(file, table, _json(file, options.encoding, table, bool(only)))


def json_rows(chunk: pl.DataFrame, table: str, only: bool) -> pl.DataFrame:
    """The rows for that table in a chunk of documents."""
    expected = f"an OTLP export request for {table}" if only else "an OTLP export request"
    requests = otlp_json.standard(chunk.filter("valid")).with_columns(own=holds(table))
    own, others = (
        requests.filter("own"),
        pl.concat([requests.filter(~pl.col("own")).drop("own"), chunk.filter(~pl.col("valid"))]),
    )
    parts = (
        [_rows(table, otlp_json.requests(own, table), otlp_json.decode), otlp_json.misshapen(own, table)]
        if len(own)
        else []
    )
    if only:
        for other in (each for each in TABLES if each != table):
            problem = f"the request also holds {other}, which were left out; send them on their own"
            parts.append(own.filter(holds(other)).select("line", problem=pl.lit(problem)))
    else:
        # What is none of the three is rejected once, with the spans.
        others = (
            others.filter(~pl.col("valid") | ~pl.any_horizontal(map(holds, TABLES)))
            if table == TABLES[0]
            else others.clear()
        )
    return pl.concat([*parts, rejected(others, expected)], how="diagonal_relaxed")


def _json(file: Path, encoding: str, table: str, only: bool) -> Iterator[pl.DataFrame]:
    wanted = None if only or table == TABLES[0] else holds(table)
    return (json_rows(chunk, table, only) for chunk in documents(file, encoding, wanted) if len(chunk))


def _protobuf(file: Path, table: str, only: bool) -> Iterator[pl.DataFrame]:
    # Imported only when needed, to keep it out of every command's start.
    from google.protobuf.message import DecodeError

    from resources.sources.otlp_protobuf import decode, requests

    try:
        yield from (_rows(table, batch, decode) for batch in requests(file, table, only))
    except (ValueError, DecodeError) as error:
        raise InputError(f"{file} is not an OTLP export request for {table}: {error}") from None


def _rows(table: str, requests: pa.Table, decode: Decode) -> pl.DataFrame:
    plain = with_plain_values(requests["request"].combine_chunks(), decode)
    return select(f"otlp_{table}", pa.table({"line": requests["line"], "request": plain}))
