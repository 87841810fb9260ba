"""OTLP/HTTP, the Alertmanager webhook and change events. A delivery is acknowledged once its rows are on disk."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio
import polars as pl
from google.protobuf.json_format import ParseDict
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from observability_assets.interfaces.web.access import admitted_body
from observability_assets.lake.deliveries import Receipt, deliver
from resources.config.errors import InputError
from resources.lake.home import Home, open_home
from resources.lake.tenant import open_lake, scratch_folder
from resources.sources import alertmanager, github, otlp, own_table
from resources.sources.reading import Format, Reading, ReadOptions
from resources.sources.records import json_documents
from resources.telemetry import tracing

JSON, PROTOBUF = "application/json", "application/x-protobuf"
GITHUB_EVENTS = ("push", "deployment", "deployment_status")
# Each delivery may take several times its size in memory.
AT_ONCE = 4


@dataclass(frozen=True)
class Receiver:
    origin: str
    read: Format
    # The field in which OTLP counts rejected rows.
    otlp_count: str | None = None


def _otlp(table: str, count: str) -> Receiver:
    return Receiver("otlp-receiver", lambda path, options: otlp.read(path, options, table), count)


def _changes(path: Path, options: ReadOptions) -> Iterator[Reading]:
    """One change, a list of them, or JSON Lines."""
    lines = path.with_name("changes.jsonl")
    lines.write_text("\n".join(json.dumps(each) for _, each in json_documents(path, "utf-8")), encoding="utf-8")
    return own_table.read("changes", lines, options)


RECEIVERS = {
    "v1/traces": _otlp("spans", "rejectedSpans"),
    "v1/logs": _otlp("logs", "rejectedLogRecords"),
    "v1/metrics": _otlp("metrics", "rejectedDataPoints"),
    "alertmanager": Receiver("alertmanager-webhook", alertmanager.read_live),
    "changes": Receiver("changes-webhook", _changes),
    "github": Receiver("github-webhook", github.read),
}


class Receivers:
    def __init__(self, home: Home, on_loopback: bool, on_rows: Callable[[str, str], None]) -> None:
        """`on_rows` hears the tenant and table of each delivery."""
        self._path, self._on_loopback, self._on_rows = home.path, on_loopback, on_rows
        self._limit = anyio.CapacityLimiter(AT_ONCE)

    async def receive(self, request: Request) -> Response:
        kind = request.headers.get("Content-Type", "").split(";")[0].strip().lower()
        try:
            return await self._receive(request, kind)
        except HTTPException as refusal:
            return _refusal(refusal.status_code, refusal.detail, kind)
        # The sender tries again after a 503.
        except InputError:
            return _refusal(503, "the settings cannot be read; run `ontoscope doctor`", kind)
        except (OSError, pl.exceptions.ComputeError):
            return _refusal(503, "the rows could not be stored", kind)

    async def _receive(self, request: Request, kind: str) -> Response:
        tenant, receiver = request.path_params["tenant"], RECEIVERS.get(request.path_params["receiver"])
        if not receiver:
            raise HTTPException(404, f"the receivers are {', '.join(RECEIVERS)}")
        # A browser lets a page post neither of these to another site.
        if kind not in (JSON, PROTOBUF if receiver.otlp_count else JSON):
            raise HTTPException(415, f"send {JSON} or {PROTOBUF}" if receiver.otlp_count else f"send {JSON}")
        home = open_home(self._path)
        body = await admitted_body(request, home, tenant, self._on_loopback)
        if request.headers.get("X-GitHub-Event", GITHUB_EVENTS[0]) not in GITHUB_EVENTS:
            body = b""
        store = partial(self._store, home, tenant, receiver, body, kind)
        # Only an alert starts a trace. A span for each batch of spans might be sent back to us without end.
        if receiver is RECEIVERS["alertmanager"]:
            store = partial(_traced, home, tenant, request.headers.get("traceparent", ""), store)
        receipt = await anyio.to_thread.run_sync(store, limiter=self._limit)
        if receipt.first_reject and not receipt.rows:
            raise HTTPException(400, receipt.first_reject)
        return _acknowledgement(receipt, receiver, kind)

    def _store(self, home: Home, name: str, receiver: Receiver, body: bytes, kind: str) -> Receipt:
        if not body or (kind == JSON and body.strip() == b"{}"):
            return Receipt(0, 0, None, [])
        with open_lake(home) as lake, scratch_folder(home) as folder:
            tenant, path = lake.tenant(name), folder / ("body.pb" if kind == PROTOBUF else "body.json")
            # A text that was cut in the middle of a character must not cost its batch.
            path.write_bytes(body if kind == PROTOBUF else body.decode(errors="replace").encode())
            options = ReadOptions(settings=tenant.settings)
            try:
                (reading,) = receiver.read(path, options)
                receipt = deliver(tenant, receiver.origin, reading.labelled(receiver.origin), options)
            except InputError as error:
                raise HTTPException(400, str(error).replace(f"{folder}/", "")) from None
        self._on_rows(name, reading.table)
        return receipt


def _traced(home: Home, tenant: str, parent: str, store: Callable[[], Receipt]) -> Receipt:
    with tracing.span(home, "webhook alertmanager", {"ontoscope.tenant": tenant}, parent):
        return store()


def _acknowledgement(receipt: Receipt, receiver: Receiver, kind: str) -> Response:
    if not receiver.otlp_count:
        return JSONResponse({"rows": receipt.rows, "rejected": receipt.rejected, "first_reject": receipt.first_reject})
    # The three replies differ only in the name of this field, which protobuf does not send.
    count = "rejectedSpans" if kind == PROTOBUF else receiver.otlp_count
    in_part = {"partialSuccess": {count: str(receipt.rejected), "errorMessage": receipt.first_reject}}
    reply = in_part if receipt.rejected else {}
    if kind == PROTOBUF:
        return Response(ParseDict(reply, ExportTraceServiceResponse()).SerializeToString(), media_type=PROTOBUF)
    return JSONResponse(reply)


def _refusal(status: int, message: str, kind: str) -> Response:
    if kind == PROTOBUF:
        return Response(Status(message=message).SerializeToString(), status, media_type=PROTOBUF)
    return JSONResponse({"message": message}, status)
