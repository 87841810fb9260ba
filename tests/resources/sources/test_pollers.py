import base64
import json
import os
import subprocess
import time
from datetime import UTC, datetime

import polars as pl
import pytest

from observability_assets.enrichers.coverage import of_record
from resources.config.clock import iso, microseconds, parse_time
from tests.servers import stand_in
from tests.telemetry import T0, at, configured, poll, prepare_for_ranking, stored, window, with_source


def loki_with(entries):
    def answer(path, query, headers):
        page = [each for each in entries if int(query["start"]) <= each[0] < int(query["end"])][: int(query["limit"])]
        streams = [
            {"stream": {"app": app}, "values": [[str(time), text] for time, own, text in page if own == app]}
            for app in ("a", "b")
        ]
        return {"data": {"resultType": "streams", "result": streams}}

    return stand_in(answer)


def test_loki_pages_lose_no_line_that_shares_a_time_and_double_none(tenant):
    entries = [(microseconds(at(n // 3)) * 1000, "ab"[n % 2], "the same") for n in range(30)]
    with loki_with(entries) as url:
        assert poll(with_source(tenant, "loki", url=url, query="{}", page_size=4), T0) == ("ok", "")
    assert len(stored(tenant, "logs")) == 30


def test_more_loki_lines_at_one_time_than_a_page_holds_is_partial(tenant):
    entries = [(microseconds(at(n // 5)) * 1000, "a", f"line {n}") for n in range(6)]
    with loki_with(entries) as url:
        status, note = poll(with_source(tenant, "loki", url=url, query="{}", page_size=4), T0)
    assert (status, "raise page_size" in note, len(stored(tenant, "logs"))) == ("partial", True, 5)


def jaeger_with(traces, api):
    """`traces` has the services and start times of each one's spans. It searches as it does on Cassandra."""

    def found(service, start, end, limit):
        index = [(time, n) for n, spans in enumerate(traces, 1) for own, time in spans if own == service]
        rows = sorted((row for row in index if start < row[0] < end), reverse=True)[: 3 * limit]
        return [(f"{n:032x}", list(enumerate(traces[n - 1], 1))) for n in dict.fromkeys(n for _, n in rows)][:limit]

    def v3(path, query, headers):
        if path != "/api/v3/traces":
            return {"services": ["web", "db"]} if path == "/api/v3/services" else (404, {}, b"404 page not found")
        start, end = (microseconds(parse_time(query[f"query.startTime{each}"])) for each in ("Min", "Max"))
        documents = [
            {"result": {"resourceSpans": [otlp_span(trace, f"{n:016x}", *span) for n, span in spans]}}
            for trace, spans in found(query["query.serviceName"], start, end, int(query["query.searchDepth"]))
        ]
        none = 404, {}, b'{"error": {"httpCode": 404, "message": "No traces found"}}'
        return (200, {}, "".join(map(json.dumps, documents)).encode()) if documents else none

    def old(path, query, headers):
        if path != "/api/traces":
            return {"data": ["web", "db"]} if path == "/api/services" else (200, {}, b"<html>the UI</html>")
        data = [
            {
                "traceID": trace,
                "spans": [
                    {"traceID": trace, "spanID": f"{n:x}", "startTime": t, "processID": p} for n, (p, t) in spans
                ],
                "processes": {name: {"serviceName": name} for name in ("web", "db")},
            }
            for trace, spans in found(query["service"], *(int(query[name]) for name in ("start", "end", "limit")))
        ]
        return {"data": data}

    return stand_in({"v3": v3, "old": old}[api])


def otlp_span(trace, span, service, time):
    times = {"startTimeUnixNano": f"{time}000", "endTimeUnixNano": f"{time + 9}000"}
    return {
        "resource": {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]},
        "scopeSpans": [{"spans": [{"traceId": trace, "spanId": span, "name": "work", **times}]}],
    }


@pytest.mark.parametrize("api", ["v3", "old"])
def test_a_short_page_from_jaeger_is_not_the_last_and_a_wide_trace_hides_no_other(tenant, api):
    starts = [microseconds(at(minute)) for minute in (0, 10, 30, 50)]
    traces = [[*(("web", start + n) for n in range(7)), ("db", start + 7)] for start in starts]
    traces += [[("web", starts[1] + 100 + n) for n in range(20)]]
    with jaeger_with(traces, api) as url:
        assert poll(with_source(tenant, "jaeger", url=url, page_size=4), T0) == ("ok", "")
    assert dict(stored(tenant, "spans").group_by("service").len().rows()) == {"web": 48, "db": 4}


def test_a_second_with_more_traces_than_jaeger_returns_is_partial(tenant):
    with jaeger_with([[("web", microseconds(at(1)) + n)] for n in range(3)], "v3") as url:
        status, note = poll(with_source(tenant, "jaeger", url=url, page_size=2), T0)
    assert (status, note) == ("partial", "web has more traces in a second than one reply holds")


def tempo_with(minutes, version, troubles=None):
    """A trace at each minute. `troubles` changes the replies for some, by number."""

    def answer(path, query, headers):
        if headers["X-Scope-OrgID"] != "shop":
            return 401, {}, b"no org id"
        if path == "/api/search":
            start, end, limit = (int(query[name]) for name in ("start", "end", "limit"))
            found = [{"traceID": f"{n:x}"} for n, each in enumerate(minutes, 1) if start <= at(each).timestamp() <= end]
            return {"traces": found[:limit], "metrics": {"completedJobs": 2, "totalJobs": 2}}
        if path.startswith("/api/v2/") != (version == 2):
            return 404, {}, b"404 page not found"
        number = int(path.rpartition("/")[2], 16)
        ids = (base64.b64encode(number.to_bytes(size)).decode() for size in (16, 8))
        spans = [otlp_span(*ids, "web", microseconds(at(minutes[number - 1])))]
        reply = {"trace": {"resourceSpans": spans}} if version == 2 else {"batches": spans}
        trouble = (troubles or {}).get(number, {})
        return trouble if isinstance(trouble, tuple) else reply | trouble

    return stand_in(answer)


def with_tempo(tenant, url, more=""):
    return configured(tenant, f'sources.tempo = {{ url = "{url}", headers.X-Scope-OrgID = "shop"{more} }}')


@pytest.mark.parametrize("version", [1, 2])
def test_tempo_gives_each_trace_once_although_a_search_lists_a_few(tenant, version):
    with tempo_with([1, 20, 30, 44, 59], version) as url:
        assert poll(with_tempo(tenant, url, ", page_size = 4"), T0) == ("ok", "")
    assert sorted(stored(tenant, "spans")["trace_id"]) == [f"{n:032x}" for n in range(1, 6)]


@pytest.mark.parametrize(
    ("troubles", "more", "why", "spans"),
    [
        ({1: (404, {}, b"")}, "", "trace 1: HTTP 404", 2),
        ({2: {"status": "PARTIAL", "message": "too big"}}, "", "trace 2 is cut short: too big", 3),
        ({2: (429, {"Retry-After": "900"}, b"")}, "", "HTTP 429", 1),
        ({}, ", max_traces = 2", "stopped after 2 traces", 2),
    ],
)
def test_what_tempo_does_not_give_is_partial_and_the_rest_lands(tenant, troubles, more, why, spans):
    with tempo_with([1, 2, 3], 2, troubles) as url:
        status, note = poll(with_tempo(tenant, url, more), T0)
    assert (status, note[: len(why)], len(stored(tenant, "spans"))) == ("partial", why, spans)


def prometheus_with(replies, asked):
    def answer(path, query, headers):
        asked.append(query["query"])
        series = {"metric": {"service": "web"}, "values": [[int(query["start"]), "1"]]}
        reply = replies.get(query["query"], {})
        if reply == "slow":
            time.sleep(0.7)
            return {}
        return reply if isinstance(reply, tuple) else {"data": {"resultType": "matrix", "result": [series]}, **reply}

    return stand_in(answer)


@pytest.mark.parametrize(
    ("first", "status", "metrics"),
    [
        ("slow", "partial", ["b"]),
        ((503, {}, b'{"status": "error", "errorType": "timeout"}'), "partial", ["b"]),
        ({"warnings": ["PromQL info: metric might not be a counter"]}, "ok", ["a", "b"]),
        ({"warnings": ["a remote store did not answer"]}, "partial", ["a", "b"]),
    ],
)
def test_one_prometheus_query_costs_the_others_nothing(tenant, first, status, metrics):
    with prometheus_with({"x": first}, []) as url:
        tenant = with_source(tenant, "prometheus", url=url, timeout_seconds=0.5, queries='{ a = "x", b = "y" }')
        assert poll(tenant, T0)[0] == status
    assert sorted(stored(tenant, "metrics")["metric"]) == metrics


def test_a_prometheus_that_answers_nothing_is_not_asked_every_query(tenant):
    asked = []
    with prometheus_with(dict.fromkeys(["x", "y", "vector(1)"], "slow"), asked) as url:
        tenant = with_source(tenant, "prometheus", url=url, timeout_seconds=0.2, queries='{ a = "x", b = "y" }')
        assert poll(tenant, T0) == ("missing", "no full answer within 0.2 s")
    assert "y" not in asked


def test_an_alert_that_leaves_alertmanagers_list_has_resolved_and_a_silenced_one_never_fired(tenant):
    listed = [
        {"labels": {"alertname": name}, "startsAt": iso(at(5)), "endsAt": iso(at(9)), "status": {"state": state}}
        for name, state in (("Down", "active"), ("Hushed", "suppressed"))
    ]
    with stand_in(lambda *_: listed) as url:
        tenant = with_source(tenant, "alertmanager", url=url)
        assert poll(tenant, T0) is None
        poll(tenant)
        segments = tenant.segments("alerts", T0)
        poll(tenant)
        assert tenant.segments("alerts", T0) == segments
        listed.clear()
        before = datetime.now(UTC)
        poll(tenant)
    rows = stored(tenant, "alerts")
    assert sorted(rows["name", "status"].rows()) == [("Down", "firing"), ("Down", "resolved")]
    assert rows["end_time"].max() >= before
    assert of_record(tenant, "alerts", window(0, 60)).note == "nobody looked"


def test_a_folder_gives_each_file_once_it_is_still_and_a_bad_one_costs_only_itself(tenant, tmp_path):
    def write(name, text, still=True):
        (tmp_path / "in" / name).write_text(text)
        os.utime(tmp_path / "in" / name, (0, 1) if still else None)

    (tmp_path / "in").mkdir()
    tenant = with_source(tenant, "folder", path=str(tmp_path / "in"), format="metrics")
    write("a.csv", "nonsense\n1\n")
    write("b.csv", f"time,component,metric,value\n{iso(at(1))},web,cpu,1\n")
    write("c.csv", f"time,component,metric,value\n{iso(at(2))},web,cpu,", still=False)
    status, note = poll(tenant)
    assert (status, "a.csv has no column" in note, stored(tenant, "metrics")["value"].to_list()) == (
        "partial",
        True,
        [1],
    )
    (segment,) = tenant.segments("metrics", T0)
    assert segment.source_path == str(tmp_path / "in" / "b.csv")
    (tmp_path / "in" / "a.csv").unlink()
    assert (poll(tenant), tenant.segments("metrics", T0)) == (("ok", ""), [segment])
    write("c.csv", f"time,component,metric,value\n{iso(at(2))},web,cpu,2\n")
    poll(tenant)
    assert stored(tenant, "metrics")["value"].to_list() == [1, 2]


def test_git_gives_an_hours_commits_and_old_ones_that_are_merged_later(tenant, tmp_path):
    def commit(subject, minute):
        identity = ["-c", "user.name=ci", "-c", "user.email=ci@example.org"]
        arguments = ["git", "-C", tmp_path / "cart", *identity, "commit", "-q", "--allow-empty", "-m", subject]
        subprocess.run(arguments, env={**os.environ, "GIT_COMMITTER_DATE": iso(at(minute))}, check=True)

    subprocess.run(["git", "init", "-q", tmp_path / "cart"], check=True)
    commit("before", -30)
    commit("inside", 30)
    tenant = with_source(tenant, "git", path=str(tmp_path / "cart"))
    assert (poll(tenant, T0), poll(tenant)) == (("ok", ""), ("ok", ""))
    commit("merged late", 200)
    poll(tenant)
    assert stored(tenant, "changes")["summary"].to_list() == ["inside", "merged late"]


def test_mediawiki_gives_the_hours_log_and_each_edited_report_and_is_told_whom_to_contact(tenant):
    day, agents, lagging = f"{T0:%Y-%m-%d}", [], [True]
    texts = {
        1: f"== {day} ==\n* {T0:%H}:18 nick: restart cart\n== 2020-01-01 ==\n* {T0:%H}:20 nick: long ago\n",
        2: f"{{{{Incident scorecard\n| start = {day} {T0:%H}:05\n}}}}\n== Summary ==\nDisk full.",
    }

    def page(title, revision, edited_minute=500):
        content = {"slots": {"main": {"content": texts.get(revision)}}}
        return {"title": title, "revisions": [{"revid": revision, "timestamp": iso(at(edited_minute)), **content}]}

    def answer(path, query, headers):
        agents.append(headers["User-Agent"])
        if lagging and lagging.pop():
            return 200, {"Retry-After": "0"}, b'{"error": {"code": "maxlag"}}'
        if "generator" in query and "gapcontinue" not in query:
            return {"continue": {"gapcontinue": "c"}, "query": {"pages": [page("Incidents/old", 9, -(10**6))]}}
        assert query.get("revids", "2") == "2"
        return {"query": {"pages": [page(query["titles"], 1) if "titles" in query else page("Incidents/cart", 2)]}}

    with stand_in(answer) as url:
        tenant = with_source(tenant, "mediawiki", url=f"{url}/w/api.php", contact="sre@example.org")
        assert poll(tenant, T0) == ("ok", "")
    assert stored(tenant, "changes")["time", "summary"].rows() == [(at(18), "restart cart")]
    assert stored(tenant, "reports").select("report", "time", pl.col("known_at")).rows() == [("cart", at(5), at(500))]
    assert all("(sre@example.org)" in agent for agent in agents)
    prepare_for_ranking(tenant)
    assert of_record(tenant, "changes", window(0, 60)).status == "ok"
