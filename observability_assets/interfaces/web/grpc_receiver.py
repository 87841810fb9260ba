"""OTLP over gRPC. Admission and storage are those of the HTTP receivers."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any

import grpc
from anyio.from_thread import start_blocking_portal
from google.protobuf.any_pb2 import Any as Packed
from google.protobuf.duration_pb2 import Duration
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from starlette.exceptions import HTTPException
from starlette.requests import Request

from observability_assets.interfaces.web import tokens
from observability_assets.interfaces.web.bodies import MAX_BODY, READ_SECONDS
from observability_assets.interfaces.web.budget import Reserve
from observability_assets.interfaces.web.receivers import RETRY_SECONDS, Receivers, protobuf_reply
from resources.config.errors import InputError
from resources.config.settings import Tls
from resources.lake.home import Home

SERVICES = {"spans": "trace.v1.TraceService", "logs": "logs.v1.LogsService", "metrics": "metrics.v1.MetricsService"}
TENANT_HEADER = "X-Scope-OrgID"
SHUTDOWN_SECONDS = 5
# A message's size is known only once it has been read, so each tenant reads only a few at a time.
READS_AT_ONCE = 8
_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    403: grpc.StatusCode.PERMISSION_DENIED,
    404: grpc.StatusCode.NOT_FOUND,
    503: grpc.StatusCode.UNAVAILABLE,
}
_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_BODY),
    # Or a port that is taken would be shared in silence.
    ("grpc.so_reuseport", 0),
    # Or a sender could fill megabytes of buffer for each call before it is let in.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.max_concurrent_streams", 100),
]


@contextmanager
def serving_grpc(receivers: Receivers, host: str, port: int, tls: Tls | None) -> Iterator[None]:
    """Serve in the background."""
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(_serving(receivers, host, port, tls)):
        yield


@asynccontextmanager
async def _serving(receivers: Receivers, host: str, port: int, tls: Tls | None) -> AsyncIterator[None]:
    service = _Service(receivers)
    # Taken as a stream of one message, which is then not read unless the call is let in.
    handlers = [
        grpc.method_handlers_generic_handler(
            f"opentelemetry.proto.collector.{name}",
            {"Export": grpc.stream_unary_rpc_method_handler(partial(service.export, table))},
        )
        for table, name in SERVICES.items()
    ]
    server = grpc.aio.server(handlers=handlers, options=_OPTIONS)
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        if tls:
            pair = tls.key.read_bytes(), tls.certificate.read_bytes()
            server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        else:
            server.add_insecure_port(address)
    except RuntimeError:
        raise InputError(f"port {port} cannot be used on {host}; choose another grpc_port in the settings") from None
    await server.start()
    try:
        yield
    finally:
        await server.stop(SHUTDOWN_SECONDS)


class _Service:
    def __init__(self, receivers: Receivers) -> None:
        self._receivers = receivers
        self._reading: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(READS_AT_ONCE))

    async def export(self, table: str, _: object, call: grpc.aio.ServicerContext[bytes, bytes]) -> bytes:
        request = _as_request(call)
        try:
            tenant = _tenant_of(request, self._receivers.home())
            receipt = await self._receivers.export(request, tenant, table, False, partial(self._read, call, tenant))
        except HTTPException as refusal:
            code = _CODES[refusal.status_code]
            await call.abort(code, refusal.detail, _retry_info(refusal.detail) if refusal.status_code == 503 else ())
        return protobuf_reply(receipt)

    async def _read(self, call: grpc.aio.ServicerContext[bytes, bytes], tenant: str, reserve: Reserve) -> bytes:
        try:
            async with asyncio.timeout(READ_SECONDS), self._reading[tenant]:
                body = await call.read()
        except TimeoutError:
            raise HTTPException(503, "the message did not arrive; try again") from None
        if not isinstance(body, bytes):
            raise HTTPException(400, "the call has no message")
        reserve(len(body))
        return body


def _as_request(call: grpc.aio.ServicerContext[bytes, bytes]) -> Request:
    """gRPC does not show the host that was asked for. That check is against web pages, which cannot make its calls."""
    metadata: Any = call.invocation_metadata() or ()
    headers = [(key.encode(), value.encode()) for key, value in metadata if isinstance(value, str)]
    return Request({"type": "http", "path": "/", "headers": [*headers, (b"host", b"localhost")]})


def _tenant_of(request: Request, home: Home) -> str:
    """A call has no path, so it is the one that is named, or else the token's, or else the only one."""
    if named := request.headers.get(TENANT_HEADER):
        return named
    token = tokens.bearer(request)
    if owner := next((name for name in home.settings.tenants if token and tokens.find(home, name, token)), None):
        return owner
    try:
        names = home.tenants()
    except (InputError, OSError):
        raise HTTPException(503, "the tenants cannot be listed") from None
    if len(names) == 1:
        return names[0]
    raise HTTPException(401, f"send a token as 'Authorization: Bearer <token>', or a tenant as {TENANT_HEADER}")


def _retry_info(message: str) -> tuple[tuple[str, bytes], ...]:
    """Where the specification puts it, and where Python's SDK looks for it."""
    retry, detail = RetryInfo(retry_delay=Duration(seconds=RETRY_SECONDS)), Packed()
    detail.Pack(retry)
    status = Status(code=grpc.StatusCode.UNAVAILABLE.value[0], message=message, details=[detail])
    return (
        ("grpc-status-details-bin", status.SerializeToString()),
        ("google.rpc.retryinfo-bin", retry.SerializeToString()),
    )
