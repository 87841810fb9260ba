"""The pollers against the programs themselves."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client import CollectorRegistry, Counter, Gauge, start_http_server

from resources.config.clock import HOUR, floor, microseconds
from tests.commands import json_lines
from tests.servers import stand_in, wait_for
from tests.services import stack
from tests.telemetry import poll, stored, with_source

pytestmark = pytest.mark.system


@pytest.mark.skipif(not shutil.which("jaeger-all-in-one"), reason="Jaeger is not installed; conda-forge has it")
@pytest.mark.parametrize("served", ["/api/", "/api/v3/"])
def test_jaeger_gives_every_span_once_although_a_reply_holds_a_few(tenant, tmp_path, served):
    hour = floor(datetime.now(UTC), HOUR) - 2 * HOUR

    def trace(number):
        start = {"traceId": f"{number:032x}", "timestamp": microseconds(hour + timedelta(minutes=number))}
        return [
            {**start, "id": "a" * 16, "name": "buy", "duration": 9000, "localEndpoint": {"serviceName": "web"}},
            {**start, "id": "b" * 16, "name": "pay", "duration": 4000, "localEndpoint": {"serviceName": "bank"}}
            | {"parentId": "a" * 16, "kind": "SERVER", "tags": {"error": "declined"} if number == 7 else {}},
        ]

    def forward(path, query, headers):
        if not path.startswith(served):
            return 404, {}, b""
        reply = stack.http.get(url + path, params=query)
        return reply.status_code, {k: v for k, v in reply.headers.items() if k.startswith("grpc")}, reply.content

    with stack.jaeger(tmp_path) as (url, collector), stand_in(forward) as proxy:
        wait_for(lambda: stack.http.get(f"{url}/api/v3/services").is_success)
        assert stack.http.post(collector, json=[span for number in range(1, 51) for span in trace(number)]).is_success
        wait_for(lambda: len(stack.http.get(f"{url}/api/traces?service=bank&limit=99").json()["data"]) == 50)
        tenant = with_source(tenant, "jaeger", url=proxy, page_size=8)
        assert poll(tenant, hour) == poll(tenant, hour - HOUR) == ("ok", "")
    spans = stored(tenant, "spans")
    assert sorted(spans.group_by("service", "duration_us").len().rows()) == [("bank", 4000, 50), ("web", 9000, 50)]
    assert spans.filter("failed").select("service", "trace_id").rows() == [("bank", f"{7:032x}")]


def test_prometheus_answers_the_default_queries_and_names_a_wrong_one(tenant, tmp_path):
    registry, pod = CollectorRegistry(), ("cart-7d9f8c6b5-x2x4k", "worker-1", "app")
    labels = {"labelnames": ["pod", "node", "container"], "registry": registry}
    Gauge("container_memory_working_set_bytes", "", **labels).labels(*pod).set(5e8)
    Counter("container_cpu_usage_seconds", "", **labels).labels(*pod)
    exporter, _ = start_http_server(0, "127.0.0.1", registry)
    with stack.prometheus(tmp_path, f"127.0.0.1:{exporter.server_port}") as url:
        query = f"{url}/api/v1/query?query=count_over_time(up[1m])>4"
        wait_for(lambda: stack.http.get(query).json()["data"]["result"])
        tenant = with_source(tenant, "prometheus", url=url, step_seconds=1)
        assert json_lines("doctor")[0][0]["status"] == "ok"
        assert poll(tenant) == ("ok", "")
        status, note = poll(with_source(tenant, "prometheus", url=url, queries='{ broken = "rate(" }'))
    exporter.shutdown()
    assert set(stored(tenant, "metrics").filter(component=pod[0]).select("metric", "value").rows()) == {
        ('memory_bytes{container="app"}', 5e8),
        ('cpu_cores{container="app"}', 0),
    }
    assert (status, note.startswith("broken:"), "parse error" in note) == ("partial", True, True)


def test_an_alert_that_leaves_alertmanager_has_resolved(tenant, tmp_path):
    disk = {"labels": {"alertname": "DiskFull", "service": "db"}, "startsAt": datetime.now(UTC).isoformat()}
    with stack.alertmanager(tmp_path) as url:
        tenant = with_source(tenant, "alertmanager", url=url, matchers=['service="db"'])
        other = {"labels": {"alertname": "Slow", "service": "web"}}
        assert stack.http.post(f"{url}/api/v2/alerts", json=[disk, other]).is_success
        assert poll(tenant) == poll(tenant) == ("ok", "")
        assert stored(tenant, "alerts").select("name", "status").rows() == [("DiskFull", "firing")]
        ended = {**disk, "endsAt": datetime.now(UTC).isoformat()}
        assert stack.http.post(f"{url}/api/v2/alerts", json=[ended]).is_success
        poll(tenant)
    assert sorted(stored(tenant, "alerts")["status"]) == ["firing", "resolved"]
