"""Types protobuf spans as they are decoded. Staging would turn them into text and read that back.

It takes only requests in which every span is well formed, and gives the rows that staging would give. The rules for
everything else, and every reason for rejecting a row, stay in staging.
"""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from observability_assets.lake import attributes, privacy
from observability_assets.lake.staging import CLOCK_SKEW
from resources.config.clock import EARLIEST, microseconds
from resources.sources import otlp_protobuf
from resources.sources.columns import KEPT
from resources.sources.otlp_values import Array, joined, quoted, with_plain_values

_KINDS = pa.array([None, "internal", "server", "client", "producer", "consumer"])
_ERROR = 2
_YEAR_US = 365 * 86_400 * 10**6


def typed(requests: pa.Table) -> tuple[pl.DataFrame, set[int]]:
    """The rows, each with its request's `line`, and the lines of the requests that were left out."""
    lists = with_plain_values(requests["request"].combine_chunks(), otlp_protobuf.decode).field("resourcespans")
    senders = lists.flatten()
    scopes = senders.field("scopespans")
    records = scopes.flatten().field("spans")
    spans, sender = records.flatten(), scopes.value_parent_indices().take(records.value_parent_indices())
    line = requests["line"].take(lists.value_parent_indices()).take(sender)
    start, end = (_microseconds(spans.field(f"{name}timeunixnano")) for name in ("start", "end"))
    kind, status = spans.field("kind").to_numpy(), spans.field("status")
    trace_id, span_id, parent_id = (spans.field(name) for name in ("traceid", "spanid", "parentspanid"))
    events, links = spans.field("events"), spans.field("links")

    is_plain = _is_id(trace_id, 16) & _is_id(span_id, 8) & np.isin(pc.binary_length(parent_id), (0, 8))
    is_plain &= (start >= microseconds(EARLIEST)) & (start <= microseconds(datetime.now(UTC) + CLOCK_SKEW))
    is_plain &= (end >= start) & (end - start <= _YEAR_US) & (kind >= 0) & (kind < len(_KINDS))
    is_linked = _is_id(links.flatten().field("traceid"), 16) & _is_id(links.flatten().field("spanid"), 8)
    is_plain[links.value_parent_indices().to_numpy()[~is_linked]] = False
    left_out = np.unique(line.to_numpy()[~is_plain])

    has_parent = _is_id(parent_id, 8) & np.asarray(pc.not_equal(parent_id, span_id))
    resources = pc.struct_field(senders, ["resource", "attributes"]).fill_null("{}")
    nothing = pa.nulls(len(spans), pa.string())
    columns = {
        "line": line,
        "time": pa.array(start, pa.timestamp("us", "UTC")),
        **dict.fromkeys(("component", "service", "node"), nothing),
        "trace_id": trace_id,
        "span_id": span_id,
        "parent_id": pc.if_else(has_parent, parent_id, pa.scalar(None, parent_id.type)),
        "operation": _scrubbed("operation", spans.field("name")).fill_null(""),
        "kind": _KINDS.take(kind.clip(0, len(_KINDS) - 1)),
        "duration_us": end - start,
        "failed": pc.struct_field(status, "code").fill_null(0).to_numpy() == _ERROR,
        "status_message": _scrubbed("status_message", pc.struct_field(status, "message")),
        "attributes": spans.field("attributes"),
        "events": _events(events),
        "links": _links(links),
    }
    resources = attributes.kept(pl.DataFrame({"resource": resources}))[sender.to_numpy()]
    rows = attributes.kept(pl.DataFrame(pa.table(columns))).with_columns(
        pl.col(pl.Binary).bin.encode("hex"), pl.col("dropped").fill_null(resources["dropped"]), resources["resource"]
    )
    rows = rows.filter(~np.isin(line, left_out)) if len(left_out) else rows
    empty = (name for name in (*KEPT["spans"], "dropped") if rows[name].null_count() == len(rows))
    return rows.drop(empty), set(left_out.tolist())


def _microseconds(nanoseconds: Array) -> Array:
    return (nanoseconds.to_numpy() // 1000).astype(np.int64)


def _hex(ids: Array) -> pl.Series:
    return pl.Series(ids).bin.encode("hex")


def _is_id(ids: Array, size: int) -> Array:
    zero: Array = pa.scalar(bytes(size), pa.binary())
    return (np.asarray(pc.binary_length(ids)) == size) & np.asarray(pc.not_equal(ids, zero))


def _scrubbed(name: str, texts: Array) -> Array:
    """Null where it is empty. There are few different ones."""
    coded = texts.fill_null("").dictionary_encode()
    clean = privacy.without_secrets(pl.DataFrame({name: coded.dictionary}))[name].str.strip_chars()
    return pa.array([each or None for each in clean], pa.large_string()).take(coded.indices)


def _events(lists: Array) -> Array:
    if not len(events := lists.flatten()):
        return pa.nulls(len(lists), pa.string())
    nanoseconds = pl.Series(events.field("timeunixnano")).cast(pl.Int64, strict=False)
    time = (nanoseconds.set(nanoseconds == 0, None) // 1000).cast(pl.Datetime("us")).dt.strftime('"%FT%T%.6fZ"')
    name = quoted(pl.Series(events.field("name")))
    return _objects(lists, '{"time":' + time.fill_null("null") + ',"name":' + name)


def _links(lists: Array) -> Array:
    if not len(links := lists.flatten()):
        return pa.nulls(len(lists), pa.string())
    trace_id, span_id = (quoted(_hex(links.field(name))) for name in ("traceid", "spanid"))
    return _objects(lists, '{"trace_id":' + trace_id + ',"span_id":' + span_id)


def _objects(lists: Array, openings: pl.Series) -> Array:
    objects = openings + ',"attributes":' + pl.Series(lists.flatten().field("attributes")).fill_null("{}") + "}"
    return joined(lists, objects.to_arrow(), "[]")
