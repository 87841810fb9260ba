"""OTLP JSON as Arrow, in all the spellings and wrappers that exporters, Tempo and Jaeger use."""

import json
import re

import polars as pl
import pyarrow as pa

from resources.sources.decoding import arrow, select
from resources.sources.otlp_values import Array


def _texts(names: str) -> dict[str, object]:
    return dict.fromkeys(names.split(), "VARCHAR")


# What is read of a request. It is all text, since a number may be written as one, and a bad one is one reject.
_VALUE = {
    **_texts("stringValue intValue doubleValue boolValue bytesValue"),
    **{name: {"values": ["JSON"]} for name in ("arrayValue", "kvlistValue")},
}
_PAIR = {"key": "VARCHAR", "value": _VALUE}
_MESSAGES = {"AnyValue": _VALUE, "KeyValue": _PAIR, "KeyValues": [_PAIR]}
# Left as text, since most lists can be rewritten without being taken apart.
_ATTRIBUTES = {"attributes": "JSON"}
_SPAN = {
    **_texts("traceId spanId parentSpanId name kind startTimeUnixNano endTimeUnixNano"),
    **_ATTRIBUTES,
    "status": _texts("code message"),
    "events": [{**_texts("timeUnixNano name"), **_ATTRIBUTES}],
    "links": [{**_texts("traceId spanId"), **_ATTRIBUTES}],
}
_LOG = {
    **_texts("timeUnixNano observedTimeUnixNano severityNumber severityText traceId spanId eventName"),
    **_ATTRIBUTES,
    "body": "JSON",
}
_TOTALS = _texts("count sum")
_COUNTS = {"offset": "VARCHAR", "bucketCounts": ["VARCHAR"]}
_POINTS = {
    "gauge": _texts("asDouble asInt"),
    "sum": _texts("asDouble asInt"),
    "histogram": {**_TOTALS, "bucketCounts": ["VARCHAR"], "explicitBounds": ["VARCHAR"]},
    "exponentialHistogram": {**_TOTALS, **_texts("scale zeroCount"), "positive": _COUNTS, "negative": _COUNTS},
    "summary": {**_TOTALS, "quantileValues": [_texts("quantile value")]},
}
_METRIC = _texts("name unit") | {
    kind: {
        **_texts("aggregationTemporality isMonotonic"),
        "dataPoints": [{**_texts("timeUnixNano startTimeUnixNano flags"), **_ATTRIBUTES, **fields}],
    }
    for kind, fields in _POINTS.items()
}
_SHAPES = {
    "spans": {"resourceSpans": [{"resource": _ATTRIBUTES, "scopeSpans": [{"spans": [_SPAN]}]}]},
    "logs": {"resourceLogs": [{"resource": _ATTRIBUTES, "scopeLogs": [{"logRecords": [_LOG]}]}]},
    "metrics": {"resourceMetrics": [{"resource": _ATTRIBUTES, "scopeMetrics": [{"metrics": [_METRIC]}]}]},
}
# Where one of these is no list, what it holds would be passed over in silence.
_LISTS = {"spans": "spans|attributes", "logs": "logRecords|attributes", "metrics": "metrics|dataPoints|attributes"}


def _spellings() -> dict[str, str]:
    """Each other name of a field, and its name today."""
    names = {name: name for name in re.findall(r'"([a-z]+[A-Z]\w+)":', json.dumps([_SHAPES, _MESSAGES]))}
    names |= {f"instrumentationLibrary{table.title()}": f"scope{table.title()}" for table in _SHAPES}
    names |= {"batches": "resourceSpans", "logs": "logRecords"}
    names |= {re.sub("([A-Z])", r"_\1", name).lower(): today for name, today in names.items()}
    return {name: today for name, today in names.items() if name != today}


_SPELLINGS = _spellings()
_OTHER_KEY = rf'"({"|".join(_SPELLINGS)})"\s*:'
# Every other key fits one of these, which are several times quicker to look for.
_OTHER_KEY_HINTS = (r'_[a-z]+"\s*:', '"batches"', '"logs"', '"instrumentationLibrary')
_BARE = r'^\s*\{\s*"resource(Spans|Logs|Metrics)"'


def holds(table: str) -> pl.Expr:
    """Whether the document in `text` has records for that table."""
    return pl.col("text").str.contains(
        rf'"(resource({table.title()}|_{table}){"|batches" if table == "spans" else ""})"\s*:'
    )


def standard(documents: pl.DataFrame) -> pl.DataFrame:
    """One bare request a row, in today's spelling. A user's names are never keys in OTLP, so none is changed."""
    texts = documents["text"]
    if any(texts.str.contains(hint).any() for hint in _OTHER_KEY_HINTS) and texts.str.contains(_OTHER_KEY).any():
        keys = {f'"{name}":': f'"{today}":' for name, today in _SPELLINGS.items()}
        documents = documents.with_columns(texts.str.replace_all(_OTHER_KEY, '"$1":').str.replace_many(keys))
    if documents["text"].str.contains(_BARE).all():
        return documents
    return select("otlp_unwrapped", documents.to_arrow())


def requests(documents: pl.DataFrame, table: str) -> pa.Table:
    """The columns `line` and `request`."""
    return arrow("otlp_requests", documents.to_arrow(), shape=json.dumps(_SHAPES[table]))


def misshapen(documents: pl.DataFrame, table: str) -> pl.DataFrame:
    """A rejected row for each list that is something else."""
    # With a quote at its start, the search would stop at every text and take ten times as long.
    pattern = rf'(?:{_LISTS[table]})"\s*:\s*[^\[\sn]'
    documents = documents.filter(pl.col("text").str.contains(pattern))
    found = pl.col("text").str.extract_all(f'"{pattern}')
    rows = documents.select("line", raw=found).explode("raw").drop_nulls()
    return rows.select("line", problem=pl.col("raw").str.extract(r'("\w+")') + " is not a list, so it was left out")


def decode(texts: Array, message: str) -> Array:
    documents = pa.table({"line": pa.nulls(len(texts), pa.uint32()), "text": texts})
    return arrow("otlp_requests", documents, shape=json.dumps(_MESSAGES[message]))["request"].combine_chunks()
