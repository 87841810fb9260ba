import json

import pytest

from observability_assets.rollups import rollups
from resources.config.clock import microseconds
from resources.config.errors import InputError
from tests.commands import DATA, needs_data
from tests.otlp import otlp_span, request
from tests.readers import rows_read
from tests.telemetry import at, land_file, land_texts, roll_up, stored, window

US = microseconds(at(1))


def zipkin(service, span_id, parent=None, **fields):
    return {"traceId": "a1", "id": span_id, "parentId": parent, "localEndpoint": {"serviceName": service}, **fields}


@pytest.mark.parametrize("flag", [{"shared": True}, {}])
def test_a_shared_zipkin_span_is_one_call_whose_gap_ignores_the_servers_skewed_clock(tenant, flag):
    spans = [
        zipkin("web", "1", kind="SERVER", timestamp=US, duration=12_000),
        zipkin("web", "2", "1", kind="CLIENT", timestamp=US + 1000, duration=10_000),
        zipkin("db", "2", "1", kind="SERVER", timestamp=US - 900_000, duration=7000, **flag),
        zipkin("db", "3", "2", timestamp=US - 899_000, duration=5000, tags={"error": ""}),
    ]
    land_texts(tenant, "zipkin", {"traces.json": [spans]})
    roll_up(tenant)
    calls = rollups.read(rollups.CALL_EDGES, tenant, window(0, 5))
    assert calls["caller", "callee", "calls", "gap_us"].rows() == [("web", "db", 1, 3000)]
    assert stored(tenant, "spans")["failed"].sum() == 1


def test_a_zipkin_span_with_no_time_or_duration_is_kept_if_its_trace_has_a_time(tenant):
    spans = [
        zipkin("web", "1", timestamp=US),
        zipkin("web", "1", duration=9),
        zipkin("web", "2", "1"),
        {**zipkin("web", "3"), "traceId": "b2"},
    ]
    assert land_texts(tenant, "zipkin", {"trace.json": spans}).rejected == 1
    assert stored(tenant, "spans")["time", "duration_us"].rows() == [(at(1), 9), (at(1), None)]


def test_a_jaeger_span_gets_its_process_its_parent_and_its_error(tenant):
    span = {
        "traceID": "a1",
        "spanID": "b",
        "processID": "p2",
        "startTime": US,
        "duration": 40,
        "references": [{"refType": "FOLLOWS_FROM", "spanID": "c"}, {"refType": "CHILD_OF", "spanID": "d"}],
        "tags": [{"key": "error", "type": "bool", "value": True}],
    }
    process = {"serviceName": "pdf-exporter", "tags": [{"key": "hostname", "value": "n1"}]}
    trace = {"spans": [span], "processes": {"p1": {"serviceName": "web"}, "p2": process}}
    land_texts(tenant, "jaeger", {"trace.json": {"data": [trace]}})
    assert stored(tenant, "spans")["service", "node", "parent_id", "duration_us", "failed"].rows() == [
        ("pdf-exporter", "n1", "0" * 15 + "d", 40, True)
    ]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"__name__": "up", "job": "cart", "instance": "h:80"}, ("cart@h:80", "cart", None, "up")),
        ({"job": "node", "instance": "h:9100", "mode": "idle"}, ("h:9100", None, "h:9100", 'cpu{mode="idle"}')),
        (
            {"pod": "cart-7d9f8c6b5-x2x4k", "service": "kubelet", "node": "n"},
            ("cart-7d9f8c6b5-x2x4k", "cart", "n", "cpu"),
        ),
        ({}, ("unknown_service", "unknown_service", None, "cpu")),
    ],
)
def test_a_prometheus_series_is_placed_by_its_labels(tenant, labels, expected):
    series = {"metric": labels, "values": [[US / 1e6, "0.5"], [US / 1e6 + 15.5, "NaN"]]}
    land_texts(tenant, "prometheus", {"cpu.json": {"data": {"resultType": "matrix", "result": [series]}}})
    rows = stored(tenant, "metrics")
    assert rows["component", "service", "node", "metric"].unique().rows() == [expected]
    assert (rows["value"].to_list(), (rows["time"][1] - rows["time"][0]).total_seconds()) == ([0.5, None], 15.5)


def test_a_loki_line_keeps_its_streams_level_and_its_secret_does_not(tenant):
    stream = {"stream": {"app": "cart", "level": "WARN"}, "values": [[f"{US}999", "password=hunter22", {"a": "b"}]]}
    land_texts(tenant, "loki", {"logs.json": {"data": {"resultType": "streams", "result": [stream]}}})
    assert stored(tenant, "logs")["time", "service", "level", "message"].rows() == [
        (at(1), "cart", "warn", "password=[secret]")
    ]


@pytest.mark.parametrize("name", ["otlp", "jaeger", "zipkin", "prometheus", "loki"])
def test_json_of_another_kind_is_said_to_be(tenant, name):
    with pytest.raises(InputError, match=r"a\.json, line 1: not an? "):
        land_texts(tenant, name, {"a.json": {"status": "error"}})


@needs_data
@pytest.mark.parametrize(
    ("name", "path", "rows"),
    [
        ("otlp", "otlp/otel-proto", 9),
        ("otlp", "jaeger/otlp2jaeger-multi-in.json.txt", 4),
        ("jaeger", "jaeger/flamegraph-testTrace.json", 4),
        ("zipkin", "zipkin", 42),
        ("prometheus", "prometheus", 8 * 31),
    ],
)
def test_the_public_samples_land_whole(tenant, name, path, rows):
    landed = land_file(tenant, name, DATA / "formats" / path)
    assert (landed.read, landed.rejected) == (rows, 0)


@pytest.fixture
def read_back(tmp_path):
    def read(format_name, *documents):
        (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, documents)))
        return rows_read(format_name, tmp_path / "a.jsonl")

    return read


def test_a_jaeger_span_keeps_its_tags_and_logs_and_another_trace_is_only_a_link(read_back):
    span = {
        "traceID": "a1",
        "spanID": "b",
        "process": {"serviceName": "web", "tags": [{"key": "ip", "value": "10.0.0.1"}]},
        "references": [{"refType": "CHILD_OF", "traceID": "a2", "spanID": "c"}],
        "tags": [{"key": "n", "value": 5}, {"key": "otel.status_description", "value": "full"}],
        "logs": [{"timestamp": 17 * 10**14, "fields": [{"key": "event", "value": "retry"}, {"key": "k", "value": 1}]}],
    }
    v3, old = read_back("jaeger", {"data": [{"spans": [span]}]}, {"result": request("Spans", [otlp_span(at(1), 1)])})
    assert (v3["resource"], old["resource"]) == ({"service.name": "cart"}, {"ip": "10.0.0.1", "service.name": "web"})
    assert (old["attributes"]["n"], old["status_message"], old.get("parent_id")) == (5, "full", None)
    assert old["events"] == [{"time": "2023-11-14T22:13:20.000000Z", "name": "retry", "attributes": {"k": 1}}]
    assert old["links"] == [{"trace_id": "a2".zfill(32), "span_id": "c".zfill(16), "attributes": {}}]


def test_each_part_of_a_zipkin_span_has_the_tags_peer_and_annotations_of_all(read_back):
    parts = [
        zipkin("web", "1", remoteEndpoint={"serviceName": "db", "port": 5432}, tags={"a": "b"}),
        zipkin("web", "1", tags={"error": "full"}, annotations=[{"timestamp": 17 * 10**14, "value": "ws"}]),
    ]
    first, second = read_back("zipkin", parts)
    assert (first, first["resource"], first["status_message"]) == (second, {"service.name": "web"}, "full")
    assert first["attributes"] == {"peer.service": "db", "network.peer.port": 5432, "a": "b", "error": "full"}
    assert first["events"] == [{"time": "2023-11-14T22:13:20.000000Z", "name": "ws", "attributes": {}}]


def test_a_loki_lines_metadata_is_sorted_into_place_attributes_and_columns(read_back):
    metadata = {"k8s_pod_name": "cart-0", "order": "7", "severity_text": "ERROR", "traceID": "a1"}
    entries = [[str(US), "x", metadata], [str(US), "x", {"structuredMetadata": metadata, "parsed": {}}]]
    pushed, replied = read_back(
        "loki", {"streams": [{"stream": {"app": "cart", "detected_level": "info"}, "values": entries}]}
    )
    assert (pushed, pushed["level"], pushed["trace_id"]) == (replied, "ERROR", "a1".zfill(32))
    assert (pushed["resource"], pushed["attributes"]) == ({"app": "cart", "k8s_pod_name": "cart-0"}, {"order": "7"})


def test_each_native_histogram_sample_is_a_reject_beside_the_plain_ones(read_back):
    series = {"metric": {"__name__": "wait", "a": "b"}, "values": [[1, "1"]], "histograms": [[2, {}], [3, {}]]}
    rows = read_back("prometheus", {"data": {"resultType": "matrix", "result": [series]}})
    assert sorted((row["time"], "problem" in row) for row in rows) == [("1", False), ("2", True), ("3", True)]
    assert (rows[0]["metric"], rows[0]["resource"], rows[0]["attributes"]) == ("wait", {}, {"a": "b"})
