import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from observability_assets.lake import deliveries, plain_spans
from observability_assets.lake.exports import Exports
from resources.config.errors import InputError
from resources.lake import inbox
from resources.sources import otlp, otlp_protobuf
from tests.otlp import encoded, nanoseconds, otlp_span, pairs, request
from tests.telemetry import at, stored

SECRETS = {"db.password": "hunter22", "url": "https://me:hunter22@db/x"}
VALUES = {"a": 'say "é"\n', "b": -1, "c": 1e21, "d": [1, "x"], "e": {"f": True}, "g": 0.5}
LINK = {"traceId": "cd" * 16, "spanId": "ef" * 8}
EVENT = {"timeUnixNano": str(int(nanoseconds(at(1))) + 1999), "name": 'a "b"'}
WELL_FORMED = [
    {},
    *({"kind": kind} for kind in range(6)),
    *({"parentSpanId": each} for each in ("12" * 8, "00" * 8)),
    {"spanId": "34" * 8, "parentSpanId": "34" * 8},
    *({"name": name} for name in ("", " ", "\u2003GET /é ", "GET /?token=hunter22")),
    *({"status": {"code": code, "message": text}} for code, text in enumerate(["", " ", " password=hunter22 ", "x"])),
    *({"attributes": pairs(each)} for each in (VALUES, SECRETS, {"a": "x" * 40_000})),
    {"attributes": pairs({f"k{n}": "x" * 1000 for n in range(40)})},
    {"events": [{}, EVENT, {**EVENT, "attributes": pairs(VALUES | SECRETS)}, {"timeUnixNano": str(2**63)}]},
    {"links": [LINK, {**LINK, "attributes": pairs(VALUES | SECRETS)}]},
    otlp_span(at(61), 99, ms=0),
    {"startTimeUnixNano": str(int(nanoseconds(at(1))) + 999), "endTimeUnixNano": str(int(nanoseconds(at(1))) + 1001)},
]
UNUSUAL = [
    *({name: each} for name in ("traceId", "spanId") for each in ("", "ab", "00" * 8, "00" * 16)),
    {"parentSpanId": "ab"},
    *({"kind": kind} for kind in (-1, 6)),
    *({"startTimeUnixNano": each} for each in ("0", "1700000000")),
    *({"endTimeUnixNano": each} for each in ("0", nanoseconds(at(0)), nanoseconds(at(600_000)))),
    otlp_span(at(10_000), 1),
    {"links": [{}]},
]


def spans(*changes, first=1):
    return request("Spans", [otlp_span(at(1), number) | each for number, each in enumerate(changes, first)])


def body_of(export, table, is_json):
    return json.dumps(export).encode() if is_json else encoded(export, table)


def received(tenant, table):
    for hour in tenant.hours():
        deliveries.collect(tenant, tenant.partition(hour))
    return stored(tenant, table)


def test_well_formed_spans_land_as_they_would_from_a_file(lake):
    export = spans(*WELL_FORMED)
    for number, resource in enumerate([SECRETS, {"a": "x" * 40_000}, None]):
        (sender,) = spans({}, first=100 + number)["resourceSpans"]
        export["resourceSpans"].append(sender | {"resource": resource and {"attributes": pairs(resource)}})
    body, (quick, usual) = encoded(export, "spans"), map(lake.tenant_to_fill, ("quick", "usual"))
    assert plain_spans.typed(otlp_protobuf.decoded("spans", {0: body}))[1] == set()
    assert Exports(quick, "spans", False).store([body])[0].rows == len(WELL_FORMED) + 3
    deliveries.deliver_body(usual, "file", lambda path, options: otlp.read(path, options, "spans"), body, False)

    def waiting(tenant):
        rows = pl.concat((pl.read_parquet(each.path) for each in inbox.waiting(tenant)), how="diagonal")
        assert "hunter22" not in rows.write_json()
        lists = pl.col("events", "links").map_elements(lambda text: json.dumps(json.loads(text)), pl.String)
        return rows.with_columns(lists).drop("source").sort("line")

    assert_frame_equal(waiting(quick), waiting(usual), check_column_order=False)


def test_a_request_with_an_unusual_span_is_left_to_staging():
    bodies = [encoded(spans({}, each), "spans") for each in [{}, *UNUSUAL]]
    rows, left_out = plain_spans.typed(otlp_protobuf.decoded("spans", dict(enumerate(bodies))))
    assert (rows["line"].to_list(), left_out) == ([0, 0], set(range(1, len(bodies))))


@pytest.mark.parametrize(("is_json", "files"), [(False, 2), (True, 1)])
def test_requests_are_stored_together_and_each_gets_its_own_counts(tenant, is_json, files):
    no_trace, no_id = {"traceId": ""}, {"spanId": ""}
    exports = [spans({}, {}), spans({}, no_trace, no_id, first=10), spans({}, first=20), spans(no_id), spans()]
    receipts = Exports(tenant, "spans", is_json).store([body_of(each, "spans", is_json) for each in exports])
    assert [(each.rows, each.rejected, each.first_reject) for each in receipts] == [
        (2, 0, None),
        (1, 2, "otlp-receiver, line 1: no trace_id"),
        (1, 0, None),
        (0, 1, "otlp-receiver, line 1: no span_id"),
        (0, 0, None),
    ]
    assert len(inbox.waiting(tenant)) == files
    assert [int(each, 16) for each in received(tenant, "spans")["span_id"]] == [1, 2, 10, 20]
    assert sorted(len(pl.read_parquet(each)) for each in tenant.rejects_folder.iterdir()) == [1, 2]


@pytest.mark.parametrize(("is_json", "broken"), [(False, b"\n\xff"), (False, b"<html>"), (True, b"{")])
def test_a_broken_request_does_not_cost_its_neighbours(tenant, is_json, broken):
    first, last = (body_of(spans({}, first=number), "spans", is_json) for number in (1, 2))
    before, failure, after = Exports(tenant, "spans", is_json).store([first, broken, last])
    assert (before.rows, isinstance(failure, InputError), after.rows) == (1, True, 1)
    assert len(received(tenant, "spans")) == 2


@pytest.mark.parametrize("is_json", [False, True])
def test_identical_log_lines_all_count_and_a_retry_among_other_requests_adds_none(tenant, is_json):
    def lines(*texts):
        records = [{"timeUnixNano": nanoseconds(at(1)), "body": {"stringValue": text}} for text in texts]
        return body_of(request("Logs", records), "logs", is_json)

    exports = Exports(tenant, "logs", is_json)
    exports.store([lines("a", "a"), lines("b", "b", "b")])
    exports.store([lines("c"), lines("b", "b", "b"), lines("a", "a"), lines("a", "a")])
    assert len(inbox.waiting(tenant)) == 2
    assert "".join(received(tenant, "logs")["message"].sort()) == "aabbbc"


def test_when_the_inbox_cannot_be_written_nobody_is_acknowledged(tenant):
    tenant.folder.mkdir(parents=True)
    (tenant.folder / "inbox").touch()
    outcomes = Exports(tenant, "spans", False).store([encoded(spans({}), "spans")] * 2)
    assert [isinstance(each, OSError) for each in outcomes] == [True, True]
