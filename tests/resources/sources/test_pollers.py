import os
import subprocess
from datetime import UTC, datetime

import polars as pl

from observability_assets.enrichers.coverage import of_record
from resources.config.clock import iso, microseconds
from tests.servers import stand_in
from tests.telemetry import T0, at, poll, prepare_for_ranking, stored, window, with_source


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


def test_jaeger_windows_are_halved_until_they_fit_and_a_crowded_second_is_partial(tenant):
    def trace(number, minute):
        span = {"traceID": f"{number + 1:x}", "spanID": "1", "startTime": microseconds(at(minute)), "processID": "p"}
        return {"traceID": span["traceID"], "spans": [span], "processes": {"p": {"serviceName": "web"}}}

    traces = [trace(n, n * 3) for n in range(20)]

    def answer(path, query, headers):
        if path == "/api/services":
            return {"data": ["web", "db"]}
        inside = [each for each in traces if int(query["start"]) <= each["spans"][0]["startTime"] <= int(query["end"])]
        return {"data": inside[: int(query["limit"])]}

    with stand_in(answer) as url:
        assert poll(with_source(tenant, "jaeger", url=url, page_size=5), T0) == ("ok", "")
        assert len(stored(tenant, "spans")) == 20
        traces += [trace(100 + n, 1) for n in range(9)]
        assert poll(with_source(tenant, "jaeger", url=url, page_size=6), T0)[0] == "partial"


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
