import base64
import gzip
import json
import re

import pytest
from google.protobuf.json_format import Parse

from observability_assets.rollups import rollups
from resources.config.errors import InputError
from resources.sources.otlp_protobuf import REQUESTS
from tests.otlp import attributes, nanoseconds, otlp_span, request
from tests.telemetry import at, land_file, land_texts, roll_up, signals_in, stored, window

NOW = {"timeUnixNano": nanoseconds(at(1))}
MINUTE = {"startTimeUnixNano": nanoseconds(at(0)), **NOW}
FIELDS = {"kvlistValue": {"values": attributes(event="paid", note="é" * 100)}}
EXPORTS = {
    "spans": request(
        "Spans",
        [otlp_span(at(1), 1, kind=2, status={"code": 2}), otlp_span(at(1), 2, parent=1, ms=3)],
        k8s_pod_name="cart-0",
        k8s_node_name="n1",
    ),
    "logs": request(
        "Logs",
        [
            {**NOW, "severityNumber": 18, "body": {"stringValue": "no stock"}},
            {"observedTimeUnixNano": nanoseconds(at(2))},
            {"timeUnixNano": nanoseconds(at(3)), "body": FIELDS},
        ],
    ),
    "metrics": request(
        "Metrics",
        [
            {"name": "g", "gauge": {"dataPoints": [{**NOW, "asInt": "4294967297", "attributes": attributes(a="b")}]}},
            {"name": "gone", "gauge": {"dataPoints": [{**NOW, "asDouble": 7, "flags": 1}]}},
            {
                "name": "c",
                "sum": {"aggregationTemporality": 2, "isMonotonic": True, "dataPoints": [{**NOW, "asInt": "0"}]},
            },
            {"name": "d", "sum": {"aggregationTemporality": 1, "dataPoints": [{**MINUTE, "asDouble": 120}]}},
            {
                "name": "h",
                "histogram": {"aggregationTemporality": 1, "dataPoints": [{**MINUTE, "count": "30", "sum": 6}]},
            },
        ],
    ),
}
EXPECTED = {
    "spans": (
        ["component", "service", "node", "span_id", "parent_id", "kind", "duration_us", "failed"],
        [
            ("cart-0", "cart", "n1", "0" * 15 + "1", None, "server", 5000, True),
            ("cart-0", "cart", "n1", "0" * 15 + "2", "0" * 15 + "1", None, 3000, False),
        ],
    ),
    "logs": (
        ["time", "level", "message"],
        [(at(1), "error", "no stock"), (at(2), None, ""), (at(3), None, "event=paid note=" + "é" * 100)],
    ),
    "metrics": (
        ["metric", "value"],
        [("c_total", 0), ("d", 2), ("gone", None), ('g{a="b"}', 4294967297), ("h", 0.2), ("h_count", 0.5)],
    ),
}


def protobuf(table):
    text = re.sub(
        r'(Id": ")(\w+)', lambda m: m[1] + base64.b64encode(bytes.fromhex(m[2])).decode(), json.dumps(EXPORTS[table])
    )
    return Parse(text, REQUESTS[table]()).SerializeToString()


SAVED_AS = {
    "one.json": lambda table: json.dumps(EXPORTS[table], indent=1).replace("\n", "\r\n").encode("utf-8-sig"),
    "lines.json.gz": lambda table: gzip.compress("\n\n".join(map(json.dumps, EXPORTS.values())).encode()),
    "request.pb": protobuf,
    "collector.binpb": lambda table: b"".join(len(each).to_bytes(4) + each for each in map(protobuf, EXPORTS)),
}


@pytest.mark.parametrize("name", SAVED_AS)
@pytest.mark.parametrize("table", EXPORTS)
def test_every_encoding_gives_the_same_rows(tenant, tmp_path, table, name):
    (tmp_path / name).write_bytes(SAVED_AS[name](table))
    assert land_file(tenant, "otlp", tmp_path / name).rejected == 0
    columns, rows = EXPECTED[table]
    assert stored(tenant, table).select(columns).rows() == rows


def test_a_repeated_span_is_one_and_a_parent_that_never_arrives_costs_nothing(tenant):
    spans = [otlp_span(at(1), 1, parent=99), otlp_span(at(1), 1, parent=99), otlp_span(at(1), 2, parent=1)]
    land_texts(
        tenant, "otlp", {"a.json": request("Spans", spans), "b.json": request("Spans", spans[:1], service_name="db")}
    )
    roll_up(tenant)
    assert sorted(rollups.read(rollups.SPAN_MINUTES, tenant, window(0, 5))["service", "spans"].rows()) == [
        ("cart", 2),
        ("db", 1),
    ]


def test_one_bad_record_or_line_costs_only_itself(tenant):
    spans = [otlp_span(at(1), 1), "junk", {**otlp_span(at(1), 2), "startTimeUnixNano": "soon"}, otlp_span(at(1), 3)]
    lines = ['{"resourceLogs": [', json.dumps(request("Spans", spans)), '{"other": 1}']
    landed = land_texts(tenant, "otlp", {"a.jsonl": "\n".join(lines)})
    assert (landed.read, landed.rejected, len(stored(tenant, "spans"))) == (6, 4, 2)


def test_identical_lines_in_one_request_all_count(tenant):
    land_texts(tenant, "otlp", {"a.json": request("Logs", [{**NOW, "body": {"stringValue": "retry"}}] * 3)})
    assert len(stored(tenant, "logs")) == 3


def test_protobuf_that_is_cut_short_is_said_so(tenant, tmp_path):
    (tmp_path / "a.pb").write_bytes(protobuf("spans")[:-7])
    with pytest.raises(InputError, match=r"a\.pb is cut short"):
        land_file(tenant, "otlp", tmp_path / "a.pb")


@pytest.mark.parametrize(("requests", "ms", "family"), [(100, 80, "latency"), (900, 10, "traffic")])
def test_a_running_histogram_tells_slower_requests_from_more_requests(tenant, requests, ms, family):
    count, total, points = 0, 0, []
    for minute in range(35):
        more, each = (100, 10) if minute < 31 else (requests, ms)
        count, total = count + more, total + more * each
        points.append({"timeUnixNano": nanoseconds(at(minute)), "count": str(count), "sum": total})
    histogram = {"name": "http.server.duration", "histogram": {"aggregationTemporality": 2, "dataPoints": points}}
    land_texts(tenant, "otlp", {"a.json": request("Metrics", [histogram])})
    roll_up(tenant)
    assert [signal.family for signal in signals_in(tenant, 31, 35)] == [family]
