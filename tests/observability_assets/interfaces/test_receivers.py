import gzip
import hmac
import json
import socket
from datetime import UTC, datetime

import dagster as dg
import httpx
import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from observability_assets.datasets.planning import Planner
from observability_assets.incidents import register
from observability_assets.interfaces.web import app
from observability_assets.interfaces.web.bodies import MAX_BODY
from observability_assets.lake import deliveries
from observability_assets.registry import GRAPH
from resources.config.clock import iso
from resources.lake import inbox
from tests.alerts import alert, webhook
from tests.otlp import otlp_span, request
from tests.servers import wait_for
from tests.telemetry import T0, at, stored

JSON = {"Content-Type": "application/json"}
CHANGE = {"time": iso(at(1)), "component": "cart", "summary": "deploy with token=abcdef123"}


@pytest.fixture
def on_loopback():
    return True


@pytest.fixture
def client(home, monkeypatch, on_loopback):
    monkeypatch.setenv("A_TOKEN", "aaa")
    monkeypatch.setenv("B_TOKEN", "bbb")
    monkeypatch.setattr(app, "is_loopback", lambda host: on_loopback)
    home.settings_file.write_text('[tenants]\nshop = {}\na.token_env = "A_TOKEN"\nb.token_env = "B_TOKEN"')
    with socket.create_server(("127.0.0.1", 0)) as listener, dg.DagsterInstance.ephemeral() as instance:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/t/"
        with app.serving(home, listener, instance), httpx.Client(base_url=url, timeout=60) as opened:
            yield opened


def received(tenant, table):
    for hour in tenant.hours():
        deliveries.collect(tenant, tenant.partition(hour))
    return stored(tenant, table)


def test_the_sdks_own_exporters_are_understood(client, tenant):
    resource, url = Resource({"service.name": "cart"}), f"{client.base_url}shop/v1"
    tracing = TracerProvider(resource=resource)
    tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{url}/traces", compression=Compression.Gzip)))
    metering = MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter(f"{url}/metrics"))], resource)
    with pytest.raises(KeyError), tracing.get_tracer("test").start_as_current_span("pay"):
        raise KeyError
    metering.get_meter("test").create_counter("orders").add(3)
    tracing.shutdown()
    metering.shutdown()
    assert received(tenant, "spans")["service", "operation", "failed"].rows() == [("cart", "pay", True)]
    assert received(tenant, "metrics")["metric", "value"].rows() == [("orders_total", 3)]


def test_a_bad_record_is_reported_as_partial_success_and_a_retry_adds_nothing(client, tenant):
    body = request("Spans", [otlp_span(at(1), 1), {**otlp_span(at(1), 2), "traceId": ""}])
    for _ in range(2):
        reply = client.post("shop/v1/traces", json=body)
        assert (reply.status_code, reply.json()["partialSuccess"]["rejectedSpans"]) == (200, "1")
    assert Planner(GRAPH).due(tenant, [], "")[0].hours == [T0]
    assert len(received(tenant, "spans")) == 1


def test_a_cut_character_lands_and_another_signal_in_the_request_is_counted(client, tenant):
    spans = [otlp_span(at(1), 1, name="a\ud83d"), otlp_span(at(2), 2, name="b?")]
    body = json.dumps({**request("Logs", []), **request("Spans", spans)}).encode().replace(b"?", b"\xf0\x9f")
    reply = client.post("shop/v1/traces", content=body, headers=JSON)
    assert "also holds logs" in reply.json()["partialSuccess"]["errorMessage"]
    assert received(tenant, "spans")["operation"].to_list() == ["a�", "b�"]


def test_an_acknowledged_change_is_on_disk_without_its_secret(client, tenant, home):
    assert client.post("shop/changes", json=[CHANGE]).json() == {"rows": 1, "rejected": 0, "first_reject": None}
    assert len(inbox.waiting(tenant)) == 1
    assert received(tenant, "changes")["summary"].to_list() == ["deploy with token=[secret]"]
    assert not any(b"abcdef123" in path.read_bytes() for path in home.path.glob("**/*.json*"))


def test_rows_collected_twice_after_a_crash_count_once(client, tenant):
    def send(*numbers):
        for number in numbers:
            client.post("shop/v1/traces", json=request("Spans", [otlp_span(at(1), number)]))

    send(1, 2)
    left_behind = {batch.path: batch.path.read_bytes() for batch in inbox.waiting(tenant)}
    received(tenant, "spans")
    for path, content in left_behind.items():
        path.write_bytes(content)
    send(3)
    assert len(received(tenant, "spans")) == 3


def test_a_received_alert_becomes_an_incident_with_no_harvest(client, tenant):
    client.post("shop/alertmanager", json=webhook(alert(datetime.now(UTC), service="cart"))).raise_for_status()
    (incident,) = wait_for(lambda: register.stored(tenant))
    assert (incident.components, incident.status) == (["cart"], "open")


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "message"),
    [
        ("shop/changes", lambda: b"{", JSON, 400, "body.json is not valid JSON"),
        ("shop/changes", lambda: b'{"summary": "x"}', JSON, 400, "has no column time"),
        ("shop/v1/logs", lambda: json.dumps(request("Spans", [])), JSON, 400, "not an OTLP export request for logs"),
        ("shop/v1/logs", lambda: b"\n\xff", {"Content-Type": "application/x-protobuf"}, 400, "not an OTLP export"),
        ("shop/alertmanager", lambda: b"[1]", JSON, 400, "valid dictionary"),
        ("shop/changes", lambda: b"{}", {"Content-Type": "text/plain"}, 415, "send application/json"),
        ("shop/changes", lambda: b"{}", {**JSON, "Host": "example.org"}, 401, "needs its token"),
        ("shopp/changes", lambda: b"{}", JSON, 404, "no such tenant"),
        ("shop/changes", lambda: b" " * (MAX_BODY + 1), JSON, 413, "over 16 MiB"),
        ("shop/changes", lambda: iter([b" " * MAX_BODY, b" "]), JSON, 413, "over 16 MiB"),
        (
            "shop/changes",
            lambda: gzip.compress(b" " * 2 * MAX_BODY),
            {**JSON, "Content-Encoding": "gzip"},
            413,
            "16",
        ),
        ("shop/changes", lambda: gzip.compress(b"[]")[:-4], {**JSON, "Content-Encoding": "gzip"}, 400, "cut short"),
    ],
)
def test_a_refusal_names_its_cause_and_lands_nothing(client, tenant, path, body, headers, status, message):
    reply = client.post(path, content=body(), headers=headers)
    assert (reply.status_code, message in reply.text, tenant.hours()) == (status, True, [])


@pytest.mark.parametrize("on_loopback", [False])
def test_off_loopback_a_token_opens_its_own_tenant_only(client):
    def status(tenant, token):
        return client.post(f"{tenant}/changes", json=CHANGE, headers={"Authorization": f"Bearer {token}"}).status_code

    assert [status("a", "aaa"), status("b", "bbb")] == [200, 200]
    assert [status("b", "aaa"), status("shop", "aaa"), status("nobody", "aaa"), status("a", "a")] == [401] * 4


def test_github_signs_with_the_token(client, lake):
    event = {"repository": {"name": "cart"}, "deployment": {"created_at": iso(at(1)), "sha": "abc1234"}}
    body = json.dumps(event).encode()

    def status(key):
        signature = {"X-Hub-Signature-256": "sha256=" + hmac.new(key, body, "sha256").hexdigest()}
        return client.post("a/github", content=body, headers={**JSON, **signature}).status_code

    assert (status(b"bbb"), status(b"aaa")) == (401, 200)
    assert received(lake.tenant("a"), "changes")["kind"].to_list() == ["deployment"]
