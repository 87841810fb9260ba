import gzip
import json
import re
from collections import Counter

import pytest

from observability_assets.rollups import rollups
from resources.config.errors import InputError
from resources.sources.otlp_protobuf import REQUESTS
from tests.otlp import attributes, encoded, nanoseconds, otlp_span, pairs, request, value
from tests.readers import rows_read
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
    return encoded(EXPORTS[table], table)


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


@pytest.fixture(params=["a.json", "a.pb"])
def read_back(request, tmp_path):
    def read(export, table):
        path = tmp_path / request.param
        path.write_bytes(encoded(export, table) if path.suffix == ".pb" else json.dumps(export).encode())
        return rows_read("otlp", path)

    return read


def test_a_span_keeps_values_of_every_kind_its_events_its_links_and_its_status(read_back):
    kept = {'a"b': "x\n\\", "n": 7, "f": 0.5, "no": False, "e": "", "deep": [1, {"k": ["v", {"z": True}]}, []]}
    span = otlp_span(
        at(1),
        1,
        attributes=[*pairs(kept), {"key": "raw", "value": {"bytesValue": "/wA="}}],
        status={"code": 2, "message": "full"},
        events=[{"timeUnixNano": "1700000000000001000", "name": "retry", "attributes": pairs({"n": 2})}],
        links=[{"traceId": "cd" * 16, "spanId": "ef" * 8}],
    )
    first, plain = read_back(request("Spans", [span, otlp_span(at(1), 2)]), "spans")
    assert (first["resource"], first["attributes"]) == ({"service.name": "cart"}, {**kept, "raw": "/wA="})
    assert first["events"] == [{"time": "2023-11-14T22:13:20.000001Z", "name": "retry", "attributes": {"n": 2}}]
    assert first["links"] == [{"trace_id": "cd" * 16, "span_id": "ef" * 8, "attributes": {}}]
    assert (first["status_message"], plain.keys() & {"attributes", "events", "links"}) == ("full", set())


@pytest.mark.parametrize(
    "kept",
    [
        {"s": "", "n": -7, "zero": 0, "yes": True, "no": False, "é": "🙂"},
        {'}},{"key":': ',"value":{"stringValue":', "a": ',"value":{"intValue":"1"', "b": "}},{", "c": "\\", "d": "}]"},
        {"n": 2**63 - 1, "control": "\x1f\t"},
    ],
    ids=["plain", "like its own syntax", "extreme"],
)
def test_attributes_are_the_same_whatever_their_neighbours_hold(read_back, kept):
    lists = [pairs(kept), [], pairs(kept | {"list": [1]}), [{"key": "n", "value": {"intValue": "200"}}]]
    spans = [otlp_span(at(1), n, attributes=each) for n, each in enumerate(lists, 1)]
    found = [row.get("attributes") for row in read_back(request("Spans", spans), "spans")]
    assert json.dumps(found) == json.dumps([kept, None, kept | {"list": [1]}, {"n": 200}])


def test_a_body_of_any_kind_becomes_the_message(read_back):
    bodies = [value(["a", 1]), {"bytesValue": "aGk="}, {"bytesValue": "/wA="}, value({"n": 5, "e": {"m": "x"}})]
    records = [{**NOW, "body": body, "severityNumber": "SEVERITY_NUMBER_WARN2"} for body in bodies]
    records.append({**NOW, "body": value(""), "attributes": attributes(exception_message="boom")})
    rows = read_back(request("Logs", records), "logs")
    assert [row["message"] for row in rows] == ['["a",1]', "hi", "/wA=", 'n=5 e={"m":"x"}', "boom"]
    assert rows[0]["level"] == "warn"


def test_a_metric_keeps_its_unit_type_temporality_and_buckets(read_back):
    def metric(kind, temporality=None, **point):
        how = {"aggregationTemporality": temporality} if temporality else {}
        return {"name": kind, "unit": "s", kind: {**how, "dataPoints": [{**MINUTE, **point}]}}

    sides = {"positive": {"offset": 1, "bucketCounts": [1, 0, 2]}, "negative": {"bucketCounts": [4]}}
    metrics = [
        metric("sum", 2, asInt=1),
        metric("histogram", 1, count=3, sum=1, bucketCounts=[1, 2], explicitBounds=[0.5]),
        metric("exponentialHistogram", 2, count=12, zeroCount=5, scale=-1, **sides),
        metric("summary", count=1, quantileValues=[{"value": 2}, {"quantile": 0.5, "value": 3}]),
    ]
    rows = read_back(request("Metrics", metrics), "metrics")
    found = {
        row["metric"]: (row["type"], row.get("temporality"), [tuple(each.values()) for each in row.get("buckets", [])])
        for row in rows
        if not row["metric"].endswith("_sum")
    }
    assert {row["unit"] for row in rows} == {"s"}
    assert found == {
        "sum": ("gauge", "cumulative", []),
        "histogram": ("gauge", "delta", []),
        "histogram_count": ("rate", "delta", [(None, 0.5, 1), (0.5, None, 2)]),
        "exponentialHistogram_count": ("counter", "cumulative", [(-4, -1, 4), (0, 0, 5), (4, 16, 1), (64, 256, 2)]),
        "summary_count": ("counter", None, [(0, 2), (0.5, 3)]),
    }


def test_wrappers_older_names_and_several_signals_in_one_request_all_land(tmp_path):
    spans, text = EXPORTS["spans"], json.dumps({**EXPORTS["spans"], **EXPORTS["logs"]})
    lines = [
        *map(json.dumps, [{"batches": spans["resourceSpans"]}, {"trace": spans}, [{"result": spans}]]),
        text.replace('"scope', '"instrumentationLibrary').replace("logRecords", "logs"),
        re.sub(r'"\w+":', lambda key: re.sub("([A-Z])", r"_\1", key[0]).lower().replace(":", " :"), text),
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    rows = rows_read("otlp", tmp_path / "a.jsonl")
    assert Counter(row["line"] for row in rows) == {1: 2, 2: 2, 3: 2, 4: 5, 5: 5}
    assert {(row["resource"]["service.name"], row.get("problem"), "time" in row) for row in rows} == {
        ("cart", None, True)
    }


def test_what_has_the_wrong_type_is_counted(tenant):
    broken = [
        {"resourceSpans": {}},
        {"resourceSpans": [{"scopeSpans": "x"}, 7]},
        {"resourceSpans": [{"scopeSpans": [{"spans": {}}, {}]}]},
        request("Metrics", [{"name": "old", "intGauge": {}}, {"name": "g", "gauge": {"dataPoints": 1}}]),
    ]
    landed = land_texts(tenant, "otlp", {"a.jsonl": "\n".join(map(json.dumps, [EXPORTS["spans"], *broken]))})
    assert (landed.read, landed.rejected) == (8, 6)


@pytest.mark.parametrize("indent", [None, 1])
def test_half_an_emoji_becomes_a_replacement_character(tmp_path, indent):
    records = [{**NOW, "body": value(text)} for text in ["cut \ud83d", "\ude42\ud83d🙂", "\\ud83d"]]
    (tmp_path / "a.json").write_text(json.dumps(request("Logs", records), indent=indent))
    assert [row["message"] for row in rows_read("otlp", tmp_path / "a.json")] == ["cut �", "��🙂", "\\ud83d"]


def test_protobuf_text_that_is_not_utf8_costs_only_its_character(tmp_path):
    (tmp_path / "a.pb").write_bytes(
        protobuf("logs").replace(b"no stock", b"no sto\xf0\x9f").replace(b"paid", b"pai\xff")
    )
    first, _, last = rows_read("otlp", tmp_path / "a.pb")
    assert (first["message"], last["message"][:10]) == ("no sto�", "event=pai�")


def test_protobuf_scopes_in_their_old_place_are_read(tmp_path):
    export = REQUESTS["spans"].FromString(protobuf("spans"))
    (sender,) = export.resource_spans
    field = type(sender)(scope_spans=[sender.scope_spans.pop()]).SerializeToString()
    sender.MergeFromString(b"\xc2\x3e" + field[1:])
    (tmp_path / "a.pb").write_bytes(export.SerializeToString())
    assert [row["operation"] for row in rows_read("otlp", tmp_path / "a.pb")] == ["work", "work"]
