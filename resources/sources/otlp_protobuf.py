"""OTLP protobuf as Arrow, in the shape of its JSON, so that one query reads both."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import ptars
import pyarrow as pa
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.metrics.v1.metrics_pb2 import Metric
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from resources.config.errors import InputError
from resources.sources import otlp_wire
from resources.sources.otlp_values import Array
from resources.sources.text_file import CHUNK_BYTES, WHOLE_FILE_CHARACTERS, naming

REQUESTS: dict[str, type[Message]] = {
    "spans": ExportTraceServiceRequest,
    "logs": ExportLogsServiceRequest,
    "metrics": ExportMetricsServiceRequest,
}
_MESSAGES: dict[str, type[Message]] = {**REQUESTS, "AnyValue": AnyValue, "KeyValue": KeyValue}
# A gauge can pass for a span with a badly encoded name, so metrics win a tie.
_RECORDS: dict[str, type[Message]] = {"metrics": Metric, "spans": Span, "logs": LogRecord}
_RECORDS_TO_JUDGE = 8


def requests(file: Path, table: str, only: bool, tables: list[str]) -> Iterator[pa.Table]:
    """The file's requests for that table, as the columns `line` and `request`.

    `tables` has the table of each request that an earlier call has judged, and is added to.
    """
    batch, size = {}, 0
    for number, message in enumerate(_messages(file), 1):
        if not only and number > len(tables):
            tables.append(_table_of(file, message))
        if only or tables[number - 1] == table:
            batch[number], size = message, size + len(message)
        if size > CHUNK_BYTES:
            yield decoded(table, batch)
            batch, size = {}, 0
    if batch:
        yield decoded(table, batch)


def _messages(file: Path) -> Iterator[bytes]:
    """One request, or several that each follow their length in four bytes, as the Collector writes them."""
    with naming(file, "protobuf"), pa.input_stream(file) as stream:
        head = stream.read(4)
        framed = not head.startswith(b"\n")
        while head:
            length = int.from_bytes(head) if framed else WHOLE_FILE_CHARACTERS
            message = stream.read(length) if length <= WHOLE_FILE_CHARACTERS else b""
            if framed and len(message) != length:
                raise InputError(f"{file} is cut short, or is not OTLP protobuf")
            if len(message) == WHOLE_FILE_CHARACTERS:
                raise InputError(f"{file} has a request over {WHOLE_FILE_CHARACTERS >> 20} MiB; split it")
            yield message if framed else head + message
            head = stream.read(4)


def _table_of(file: Path, message: bytes) -> str:
    """A request does not say what it holds, so it is whichever kind understands the most of its first records."""
    try:
        records = list(islice(otlp_wire.records(message), _RECORDS_TO_JUDGE))
    except DecodeError:
        raise InputError(f"{file} is cut short, or is not OTLP protobuf") from None
    return max(_RECORDS, key=lambda table: sum(_understood(record, _RECORDS[table]) for record in records))


def _understood(record: bytes, kind: type[Message]) -> float:
    # Text that is not UTF-8 counts a little against a kind.
    for reading, doubt in ((kind, 0), (otlp_wire.lenient(kind), 0.5)):
        with suppress(DecodeError):
            parsed = reading.FromString(record)
            parsed.DiscardUnknownFields()
            return parsed.ByteSize() - doubt
    return 0


@cache
def _handler(message: str) -> Any:
    descriptor: Any = otlp_wire.shallow(_MESSAGES[message]).DESCRIPTOR
    return ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)


def decode(encoded: Array, message: str) -> Array:
    encoded = encoded.cast(pa.binary()).fill_null(b"")
    try:
        batch = _handler(message).array_to_record_batch(encoded)
    except ValueError:
        repaired = [otlp_wire.repaired(each, _MESSAGES[message]) for each in encoded.to_pylist()]
        batch = _handler(message).array_to_record_batch(pa.array(repaired, pa.binary()))
    rows = batch.to_struct_array()
    return rows.view(_as_in_json(rows.type))


def decoded(table: str, messages: Mapping[int, bytes]) -> pa.Table:
    """The columns `line` and `request`."""
    encoded = pa.array([otlp_wire.upgraded(each, REQUESTS[table]) for each in messages.values()], pa.binary())
    return pa.table({"line": pa.array(list(messages), pa.uint32()), "request": decode(encoded, table)})


def _as_in_json(kind: pa.DataType) -> pa.DataType:
    """DuckDB ignores case, so `trace_id` needs only to lose its underscore."""
    if isinstance(kind, pa.StructType):
        return pa.struct([(field.name.replace("_", ""), _as_in_json(field.type)) for field in kind.fields])
    return pa.list_(_as_in_json(kind.value_type)) if isinstance(kind, pa.ListType) else kind
