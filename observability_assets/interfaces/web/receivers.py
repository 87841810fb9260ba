"""OTLP/HTTP, the Alertmanager webhook and change events. A delivery is acknowledged once its rows are on disk."""

import json
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio
import polars as pl
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from observability_assets.interfaces.web.access import program_grant, require, signature_of, signed_grant
from observability_assets.interfaces.web.bodies import MAX_BODY, read_body
from observability_assets.interfaces.web.budget import Budget, Reserve
from observability_assets.interfaces.web.group_commit import GroupCommit
from observability_assets.interfaces.web.warm_lakes import WarmLakes
from observability_assets.interfaces.web.writer import Kind
from observability_assets.lake.deliveries import Receipt, deliver_body
from resources.config.errors import InputError
from resources.lake.home import Home, latest_home
from resources.sources import alertmanager, github, own_table
from resources.sources.reading import Format, Reading, ReadOptions
from resources.sources.records import json_documents
from resources.telemetry import tracing

JSON, PROTOBUF = "application/json", "application/x-protobuf"
GITHUB_EVENTS = ("push", "deployment", "deployment_status")
RETRY_SECONDS = 1
# What each lane's waiting requests may hold.
TELEMETRY_BYTES, WEBHOOK_BYTES = 96 << 20, 40 << 20
# Each webhook may take several times its size in memory while it is stored.
WEBHOOKS_AT_ONCE = 2
# The table of each OTLP path, and the field in which its reply counts rejected rows.
OTLP = {
    "v1/traces": ("spans", "rejectedSpans"),
    "v1/logs": ("logs", "rejectedLogRecords"),
    "v1/metrics": ("metrics", "rejectedDataPoints"),
}
_NOTHING = Receipt(0, 0, None, [])
_Read = Callable[[Reserve], Awaitable[bytes]]


@dataclass(frozen=True)
class Webhook:
    origin: str
    table: str
    read: Format


def _changes(path: Path, options: ReadOptions) -> Iterator[Reading]:
    """One change, a list of them, or JSON Lines."""
    lines = path.with_name("changes.jsonl")
    lines.write_text("\n".join(json.dumps(each) for _, each in json_documents(path, "utf-8")), encoding="utf-8")
    return own_table.read("changes", lines, options)


WEBHOOKS = {
    "alertmanager": Webhook("alertmanager-webhook", "alerts", alertmanager.read_live),
    "changes": Webhook("changes-webhook", "changes", _changes),
    "github": Webhook("github-webhook", "changes", github.read),
}


class _Lane:
    """For one table's webhooks. A tenant stores one at a time, so its backlog is not ahead of another's."""

    def __init__(self, table: str) -> None:
        self.budget, self.threads = Budget(table, WEBHOOK_BYTES), anyio.CapacityLimiter(WEBHOOKS_AT_ONCE)
        self.turns: dict[str, anyio.Lock] = defaultdict(anyio.Lock)


class Receivers:
    def __init__(self, home: Home, on_loopback: bool, on_rows: Callable[[str, str], None]) -> None:
        """`on_rows` hears the tenant and table of each webhook."""
        self._path, self._on_loopback, self._on_rows = home.path, on_loopback, on_rows
        self._budget, self._commit = Budget("telemetry", TELEMETRY_BYTES), GroupCommit(home.path)
        self._lanes = {each.table: _Lane(each.table) for each in WEBHOOKS.values()}
        self._lakes = WarmLakes()

    def close(self) -> None:
        self._commit.close()
        self._lakes.close()

    def home(self) -> Home:
        try:
            return latest_home(self._path)
        except (InputError, OSError):
            raise HTTPException(503, "the settings cannot be read; run `ontoscope doctor`") from None

    async def receive(self, request: Request) -> Response:
        kind = request.headers.get("Content-Type", "").split(";")[0].strip().lower()
        tenant, path = request.path_params["tenant"], request.path_params["receiver"]
        read: _Read = partial(read_body, request, MAX_BODY)
        try:
            if path not in OTLP and path not in WEBHOOKS:
                raise HTTPException(404, f"the receivers are {', '.join([*OTLP, *WEBHOOKS])}")
            # A browser lets a page post neither of these to another site.
            if kind not in (kinds := [JSON, PROTOBUF] if path in OTLP else [JSON]):
                raise HTTPException(415, f"send {' or '.join(kinds)}")
            if path in WEBHOOKS:
                receipt = await self._webhook(request, tenant, WEBHOOKS[path], read)
                return JSONResponse({name: getattr(receipt, name) for name in ("rows", "rejected", "first_reject")})
            table, count = OTLP[path]
            receipt = await self.export(request, tenant, table, kind == JSON, read)
        except HTTPException as refusal:
            return _refusal(refusal.status_code, refusal.detail, kind)
        if kind == PROTOBUF:
            return Response(protobuf_reply(receipt), media_type=PROTOBUF)
        in_part = {"partialSuccess": {count: str(receipt.rejected), "errorMessage": receipt.first_reject}}
        return JSONResponse(in_part if receipt.rejected else {})

    async def export(self, request: Request, tenant: str, table: str, is_json: bool, read: _Read) -> Receipt:
        """Stores one OTLP request, or raises HTTPException."""
        async with self._admitted(request, tenant, self._budget, read) as body:
            if _is_empty(body, is_json):
                return _NOTHING
            outcome = await self._commit.store(Kind(tenant, table, is_json), body)
        if isinstance(outcome, Exception):
            raise _failure(outcome)
        return _unless_all_rejected(outcome)

    async def _webhook(self, request: Request, tenant: str, webhook: Webhook, read: _Read) -> Receipt:
        lane = self._lanes[webhook.table]
        async with self._admitted(request, tenant, lane.budget, read) as body, lane.turns[tenant]:
            if _is_empty(body, True) or request.headers.get("X-GitHub-Event", GITHUB_EVENTS[0]) not in GITHUB_EVENTS:
                return _NOTHING
            store = partial(self._store, self.home(), tenant, webhook, body, request.headers.get("traceparent", ""))
            return _unless_all_rejected(await anyio.to_thread.run_sync(store, limiter=lane.threads))

    @asynccontextmanager
    async def _admitted(self, request: Request, tenant: str, budget: Budget, read: _Read) -> AsyncIterator[bytes]:
        """The body of a request that may send to the tenant."""
        home = self.home()
        signature = signature_of(request, home, tenant)
        try:
            if not signature:
                require(program_grant(request, home, tenant, self._on_loopback), "send", home, tenant)
            # Anybody can claim to have signed, and must not use up the tenant's share by that.
            with budget.claim(f"{tenant} (signed)" if signature else tenant) as reserve:
                body = await read(reserve)
                if signature:
                    require(signed_grant(signature, body, home, tenant), "send", home, tenant)
                yield body
        except (InputError, OSError, pl.exceptions.ComputeError):
            raise _failure(OSError()) from None

    def _store(self, home: Home, name: str, webhook: Webhook, body: bytes, parent: str) -> Receipt:
        # Only an alert starts a trace. A span for each batch of spans might be sent back to us without end.
        trace = tracing.span(home, "webhook alertmanager", {"ontoscope.tenant": name}, parent)
        with trace if webhook.table == "alerts" else nullcontext():
            with self._lakes.lend(home) as lake:
                try:
                    receipt = deliver_body(lake.tenant_to_fill(name), webhook.origin, webhook.read, body, True)
                except InputError as error:
                    raise _failure(error) from None
            self._on_rows(name, webhook.table)
            return receipt


def _is_empty(body: bytes, is_json: bool) -> bool:
    return not body or (is_json and body.strip() == b"{}")


def _failure(error: Exception) -> HTTPException:
    """The sender tries again after a 503."""
    if isinstance(error, InputError):
        return HTTPException(400, str(error))
    return HTTPException(503, "the rows could not be stored")


def _unless_all_rejected(receipt: Receipt) -> Receipt:
    if receipt.first_reject and not receipt.rows:
        raise HTTPException(400, receipt.first_reject)
    return receipt


def protobuf_reply(receipt: Receipt) -> bytes:
    """The three replies differ only in the name of their count, which protobuf does not send."""
    if not receipt.rejected:
        return b""
    in_part = ExportTracePartialSuccess(rejected_spans=receipt.rejected, error_message=receipt.first_reject or "")
    return bytes(ExportTraceServiceResponse(partial_success=in_part).SerializeToString())


def _refusal(status: int, message: str, kind: str) -> Response:
    headers = {"Retry-After": str(RETRY_SECONDS)} if status == 503 else {}
    if kind == PROTOBUF:
        return Response(Status(message=message).SerializeToString(), status, headers, PROTOBUF)
    return JSONResponse({"message": message}, status, headers)
