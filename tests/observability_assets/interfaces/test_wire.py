"""gRPC, TLS, and what the receivers do when they cannot keep up."""

import json
import os
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from itertools import islice
from unittest.mock import Mock

import dagster as dg
import grpc
import httpx
import polars as pl
import psutil
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.grpc.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.grpc.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.trace.v1.trace_pb2 import ScopeSpans, TracesData
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult
from starlette.exceptions import HTTPException

from observability_assets.interfaces.web import app, budget, group_commit, receivers
from observability_assets.interfaces.web import writer as writer_module
from observability_assets.interfaces.web.bodies import MAX_BODY, zstd
from observability_assets.lake import deliveries
from resources.config.errors import InputError
from resources.lake.home import open_home
from tests.alerts import alert, webhook
from tests.otlp import encoded, otlp_span, request
from tests.servers import free_port, wait_for
from tests.telemetry import at

PROTOBUF = {"Content-Type": "application/x-protobuf"}
TENANTS = """[tenants]
shop = {}
b.token_env = "B_TOKEN"
a.tokens.sender = { token_env = "A_TOKEN", scopes = ["send"] }
a.tokens.reader = { token_env = "READ_TOKEN", scopes = ["read"] }
"""


@pytest.fixture
def serve(home, monkeypatch):
    """Returns the HTTP and gRPC addresses."""
    for name in ("a", "b", "read"):
        monkeypatch.setenv(f"{name.upper()}_TOKEN", f"{name}-token")
    monkeypatch.setattr(group_commit, "MAX_WRITERS", 1)

    def start(settings="", tenants=TENANTS, port=None):
        home.settings_file.write_text(f"server.grpc_port = {(port := port or free_port())}\n{settings}\n{tenants}")
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        stack.enter_context(app.serving(open_home(), listener, stack.enter_context(dg.DagsterInstance.ephemeral())))
        return f"127.0.0.1:{listener.getsockname()[1]}", f"127.0.0.1:{port}"

    with ExitStack() as stack:
        yield start


def span(number, **changes):
    return encoded(request("Spans", [otlp_span(at(1), number) | changes]), "spans")


def sdk_span(name):
    (started := TracerProvider().get_tracer("test").start_span(name)).end()
    return started


def call(address, body, compression=None, **metadata):
    """The reply, or the error."""
    with grpc.insecure_channel(address) as channel:
        export = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
        headers = [(key.replace("_", "-"), value) for key, value in metadata.items()]
        try:
            return export(body, metadata=headers, compression=compression)
        except grpc.RpcError as error:
            return error


def post(address, path, body, **headers):
    return httpx.post(f"http://{address}/t/{path}", content=body, headers=PROTOBUF | headers, timeout=120)


def landed(tenant, table, column):
    for hour in tenant.hours():
        deliveries.collect(tenant, tenant.partition(hour))
    files = [tenant.segment_file(each, hour) for hour in tenant.hours() for each in tenant.segments(table, hour)]
    return sorted(each for file in files for each in pl.read_parquet(file)[column])


def writer():
    (found,) = (each for each in psutil.Process().children() if "web.writer" in " ".join(each.cmdline()))
    return found


@contextmanager
def stalled(process):
    process.suspend()
    try:
        yield
    finally:
        if process.is_running():
            process.resume()


def test_the_sdks_exporters_are_understood_over_tls(serve, lake, tmp_path, monkeypatch):
    # These would override the exporter's own certificate.
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *options.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    web, address = serve(f'server.tls = {{ certificate = "{certificate}", key = "{key}" }}')
    headers, trust = {"authorization": "Bearer a-token"}, grpc.ssl_channel_credentials(certificate.read_bytes())
    to = {"endpoint": f"https://{address}", "credentials": trust, "headers": headers, "timeout": 120}

    OTLPSpanExporter(**to, compression=grpc.Compression.Gzip).export([sdk_span("by gRPC")])
    https = over_http.OTLPSpanExporter(f"https://{web}/t/a/v1/traces", str(certificate), headers=headers, timeout=120)
    https.export([sdk_span("by HTTP")])
    metering, logging = MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter(**to))]), LoggerProvider()
    metering.get_meter("test").create_counter("orders").add(3)
    logging.add_log_record_processor(SimpleLogRecordProcessor(OTLPLogExporter(**to)))
    logging.get_logger("test").emit(body="paid with password=hunter22")
    metering.shutdown(120_000)
    logging.shutdown()

    tenant = lake.tenant_to_fill("a")
    assert landed(tenant, "spans", "operation") == ["by HTTP", "by gRPC"]
    assert landed(tenant, "metrics", "value") == [3]
    assert landed(tenant, "logs", "message") == ["paid with password=[secret]"]
    assert call(address, span(1)).code() == grpc.StatusCode.UNAVAILABLE
    assert httpx.get(f"https://{web}/sign-in", verify=ssl.create_default_context(cafile=certificate)).is_success


@pytest.mark.parametrize(("name", "cause"), [("absent.pem", "No such file"), ("store.json", "not a PEM certificate")])
def test_a_certificate_that_cannot_be_used_is_named(serve, home, name, cause):
    with pytest.raises(InputError, match=f"{name} cannot be used for TLS: .*{cause}"):
        serve(f'server.tls = {{ certificate = "{home.path / name}", key = "{home.path / name}" }}')


def test_a_grpc_port_that_is_taken_is_named(serve):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken, pytest.raises(InputError, match="grpc_port"):
        serve(port=taken.getsockname()[1])


def test_grpc_has_the_tokens_scopes_and_answers_of_http(serve, lake):
    _, address = serve()

    def code(body=b"", **options):
        return reply.code().name if isinstance(reply := call(address, body, **options), grpc.RpcError) else "OK"

    assert code(span(1), authorization="Bearer a-token") == code(span(2), authorization="Bearer b-token") == "OK"
    assert code(span(3), x_scope_orgid="shop") == "OK"
    assert code(span(4), authorization="Bearer read-token") == "PERMISSION_DENIED"
    assert code(span(4), x_scope_orgid="nobody") == "NOT_FOUND"
    assert {
        code(span(4)),
        code(span(4), authorization="Bearer wrong"),
        code(span(4), x_scope_orgid="a"),
        code(span(4), x_scope_orgid="a", authorization="Bearer b-token"),
        code(span(4), x_scope_orgid="shop", x_forwarded_for="10.0.0.1"),
    } == {"UNAUTHENTICATED"}
    assert code(b"\n\xff", x_scope_orgid="shop") == "INVALID_ARGUMENT"
    for compression in (None, grpc.Compression.Gzip):
        assert code(bytes(MAX_BODY + 1), compression=compression, x_scope_orgid="shop") == "RESOURCE_EXHAUSTED"
    reply = ExportTraceServiceResponse.FromString(call(address, span(5) + span(6, traceId=""), x_scope_orgid="shop"))
    assert (reply.partial_success.rejected_spans, "no trace_id" in reply.partial_success.error_message) == (1, True)
    stored = {name: landed(lake.tenant_to_fill(name), "spans", "span_id") for name in ("a", "b", "shop")}
    assert {name: list(map(int, ids)) for name, ids in stored.items()} == {"a": [1], "b": [2], "shop": [3, 5]}


def test_the_only_tenant_need_not_be_named(serve):
    assert call(serve(tenants="[tenants.shop]")[1], b"") == b""


def test_zstd_is_unpacked_within_the_limit(serve, tenant):
    web, _ = serve()
    bodies = [zstd.compress(span(1)), zstd.compress(bytes(2 * MAX_BODY)), zstd.compress(span(2))[:-1], span(3)]
    replies = [post(web, "shop/v1/traces", body, **{"Content-Encoding": "zstd"}) for body in bodies]
    assert [each.status_code for each in replies] == [200, 413, 400, 400]
    assert landed(tenant, "spans", "span_id") == [f"{1:016}"]


def test_a_flood_is_told_to_retry_while_alerts_and_other_tenants_get_in(serve, tenant, monkeypatch, caplog):
    # A tenant is let in while it holds up to a third of what is free: four of these sixteen places.
    monkeypatch.setattr(receivers, "TELEMETRY_BYTES", 16 * budget.MIN_BYTES)
    monkeypatch.setattr(group_commit, "GROUP_BYTES", 1)
    web, address = serve()
    post(web, "shop/v1/traces", span(99)).raise_for_status()
    monkeypatch.setattr(group_commit, "_stored", stored := Mock(wraps=group_commit._stored))
    with ThreadPoolExecutor(20) as pool:
        with stalled(writer()):
            flood = {pool.submit(post, web, "shop/v1/traces", span(number)): number for number in range(1, 11)}
            refused = [each.result() for each in islice(as_completed(flood, 120), 6)]
            assert {(each.status_code, each.headers["Retry-After"]) for each in refused} == {(503, "1")}
            other = pool.submit(post, web, "a/v1/traces", span(1), Authorization="Bearer a-token")

            error, retry = call(address, span(11), x_scope_orgid="shop"), RetryInfo()
            Status.FromString(dict(error.trailing_metadata())["grpc-status-details-bin"]).details[0].Unpack(retry)
            assert (error.code(), retry.retry_delay.seconds) == (grpc.StatusCode.UNAVAILABLE, 1)
            exporter = OTLPSpanExporter(f"http://{address}", headers={"x-scope-orgid": "shop"}, timeout=120)
            retried = pool.submit(exporter.export, [sdk_span("retried")])
            wait_for(lambda: "retrying in 1.00s" in caplog.text)

            firing = json.dumps(webhook(alert(datetime.now(UTC), service="cart")))
            assert post(web, "shop/alertmanager", firing, **{"Content-Type": "application/json"}).json()["rows"] == 1
        assert (other.result().status_code, retried.result()) == (200, SpanExportResult.SUCCESS)
    acknowledged = [number for sent, number in flood.items() if sent.result().is_success]
    assert len(acknowledged) == 4
    assert [n for each in landed(tenant, "spans", "span_id") if (n := int(each, 16)) < 99] == acknowledged
    # The other tenant went ahead of the three that were waiting.
    assert [each.args[1].tenant for each in stored.call_args_list] == ["shop", "a", *["shop"] * 4]


def test_however_many_tenants_flood_a_budget_holds_and_is_given_back():
    def fill(stack, tenant):
        for count in range(100):
            try:
                stack.enter_context(lane.claim(tenant))
            except HTTPException:
                return count
        return None

    lane = budget.Budget("spans", 64 * budget.MIN_BYTES)
    with ExitStack() as stack:
        assert [fill(stack, tenant) for tenant in "abcd"] == [16, 12, 9, 7]
    with ExitStack() as stack:
        with lane.claim("a") as reserve, pytest.raises(HTTPException):
            reserve(64 * budget.MIN_BYTES)
        assert fill(stack, "a") == 16


def test_a_writer_that_is_killed_is_replaced_and_an_idle_one_ends(serve, tenant, monkeypatch):
    web, _ = serve()
    post(web, "shop/v1/traces", span(1)).raise_for_status()
    os.kill(writer().pid, 9)
    post(web, "shop/v1/traces", span(2)).raise_for_status()
    second = writer()
    monkeypatch.setattr(group_commit, "IDLE_SECONDS", 0.01)
    post(web, "shop/v1/traces", span(3)).raise_for_status()
    wait_for(lambda: not second.is_running())
    assert list(map(int, landed(tenant, "spans", "span_id"))) == [1, 2, 3]


def test_a_request_that_takes_too_much_memory_is_refused(serve, monkeypatch):
    web, _ = serve()
    post(web, "shop/v1/traces", span(1)).raise_for_status()
    monkeypatch.setattr(writer_module, "MAX_MEMORY", writer().memory_info().rss + (150 << 20))
    empty_spans = ScopeSpans.FromString(b"\x12\x00" * 2_000_000)
    body = TracesData(resource_spans=[{"scope_spans": [empty_spans]}]).SerializeToString()
    reply = post(web, "shop/v1/traces", body)
    assert (reply.status_code, "too much memory" in reply.text) == (400, True)
