"""OTLP export requests for traces, logs and metrics, as JSON, JSON Lines or protobuf."""

import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from resources.sources.decoding import JSON_SUFFIXES, decoded, documents, select
from resources.sources.labels import INSTANCE, NODE, placed
from resources.sources.reading import Reading, ReadOptions, files_under, suffix

PROTOBUF_SUFFIXES = (".pb", ".binpb", ".proto", ".protobuf", ".bin")
TABLES = ("spans", "logs", "metrics")
_MARK = r'"resource(Spans|Logs|Metrics)"'


def _texts(names: str) -> dict[str, object]:
    return dict.fromkeys(names.split(), "VARCHAR")


_SCALAR = _texts("stringValue intValue doubleValue boolValue")
_ATTRIBUTES = {"attributes": [{"key": "VARCHAR", "value": _SCALAR}]}
_POINT = {**_texts("timeUnixNano startTimeUnixNano flags"), **_ATTRIBUTES}
_NUMBERS = {
    **_texts("aggregationTemporality isMonotonic"),
    "dataPoints": [{**_POINT, **_texts("asDouble asInt")}],
}
_TOTALS = {**_texts("aggregationTemporality"), "dataPoints": [{**_POINT, **_texts("count sum")}]}
_SPAN = {
    **_texts("traceId spanId parentSpanId name kind startTimeUnixNano endTimeUnixNano"),
    "status": _texts("code"),
}
_LOG = {
    **_texts("timeUnixNano observedTimeUnixNano severityNumber severityText traceId spanId eventName"),
    **_ATTRIBUTES,
    "body": {**_SCALAR, "kvlistValue": {"values": [{"key": "VARCHAR", "value": "JSON"}]}},
}
_METRIC = {
    "name": "VARCHAR",
    **dict.fromkeys(["gauge", "sum"], _NUMBERS),
    **dict.fromkeys(["histogram", "exponentialHistogram", "summary"], _TOTALS),
}
# What is read of a JSON request. It is all text, since a number may be written as one, and a bad one is one reject.
_SHAPES = {
    "spans": {"resourceSpans": [{"resource": _ATTRIBUTES, "scopeSpans": [{"spans": [_SPAN]}]}]},
    "logs": {"resourceLogs": [{"resource": _ATTRIBUTES, "scopeLogs": [{"logRecords": [_LOG]}]}]},
    "metrics": {"resourceMetrics": [{"resource": _ATTRIBUTES, "scopeMetrics": [{"metrics": [_METRIC]}]}]},
}


def read(path: Path, options: ReadOptions, only: str | None = None) -> Iterator[Reading]:
    """With `only`, every request is taken to be for that table."""
    for file in files_under(path, [*JSON_SUFFIXES, *PROTOBUF_SUFFIXES]):
        yield from (_reading(file, options.encoding, table, bool(only)) for table in ([only] if only else TABLES))


def _reading(file: Path, encoding: str, table: str, only: bool) -> Reading:
    chunks = _protobuf(file, table, only) if suffix(file) in PROTOBUF_SUFFIXES else _json(file, encoding, table, only)
    # Two hosts' counters must not become one series.
    replicas = (*INSTANCE, *NODE) if table == "metrics" else INSTANCE
    return Reading(file, table, (placed(chunk, replicas) for chunk in chunks))


def _json(file: Path, encoding: str, table: str, only: bool) -> Iterator[pl.DataFrame]:
    # What is none of the three is rejected once, with the spans.
    belongs_to = pl.col("text").str.extract(_MARK).str.to_lowercase().fill_null(TABLES[0])
    mark = f'"resource{table.title()}"'
    expected = f"an OTLP export request for {table}" if only else "an OTLP export request"
    for chunk in documents(file, encoding):
        if len(own := chunk.filter((belongs_to == table) | only)):
            parsed = decoded(own, "otlp_requests", mark, expected, shape=json.dumps(_SHAPES[table]))
            requests, others = parsed.filter(pl.col("problem").is_null()), parsed.drop_nulls("problem")
            rows = select(f"otlp_{table}", requests.select("line", "request").to_arrow())
            yield pl.concat([rows, others.drop("request")], how="diagonal_relaxed")


def _protobuf(file: Path, table: str, only: bool) -> Iterator[pl.DataFrame]:
    # Imported only when needed, to keep it out of every command's start.
    from resources.sources.otlp_protobuf import requests

    return (select(f"otlp_{table}", batch) for batch in requests(file, table, only))
