from itertools import pairwise

import pytest
from markdown_it import MarkdownIt

from observability_assets.incidents import register
from observability_assets.reports.call_map import MAX_PLACES
from observability_assets.reports.rendering import as_html, as_markdown
from resources.config.clock import iso
from tests.commands import run
from tests.model import busy_database
from tests.reports import report_on
from tests.telemetry import at, prepare_for_ranking, series, window
from tests.web import NAME, SCRIPT, failing_database, reported


def test_a_report_says_what_broke_and_why_each_runner_up_lost(tenant):
    busy_database(tenant, changes=[{"time": at(5), "component": "mail", "kind": "deploy", "summary": "New mailer"}])
    report = report_on(tenant, window(30, 34), "web")
    assert report.headline == f"The likeliest cause is db, which has been short of CPU since {at(31):%H:%M} UTC."
    assert report.call_map.chain == ["db", "web"]
    assert report.why_not == {
        "web": "Trouble in db would account for what it shows.",
        "mail": "The trouble was noticed in web, which does not depend on it.",
    }
    chart = report.exhibits[report.answer.causes[0].evidence[0]].series
    assert (chart.label, chart.usual, len(chart.baseline)) == ("cpu", 4, 30)
    assert chart.window == [(at(30), 4), (at(31), 90), (at(32), 90), (at(33), 90)]
    assert [each.kind for each in report.timeline] == ["change", "signal", "signal", "signal"]


def test_examples_are_of_the_signal_and_nothing_comes_from_after_the_window(tenant):
    failing_database(tenant)
    report = report_on(tenant, window(30, 34))
    exhibits = {report.answer.evidence[key].detector: report.exhibits[key] for key in report.answer.causes[0].evidence}
    (trace,) = exhibits["failed_spans"].traces
    assert [(s.service, s.depth, s.picked) for s in trace.spans] == [("web", 0, 0), ("web", 1, 0), (NAME, 2, 1)]
    assert [value for _, value in exhibits["failed_spans"].series.window] == [0, 10, 10, 10]
    assert [each.time for each in exhibits["error_log"].lines] == [at(33.7), at(33.8), at(33.9)]


def test_of_500_services_the_whole_chain_and_its_neighbourhood_are_drawn(tenant):
    catalogue = [{"name": f"s{n // 2}", "kind": "service", "calls": f"s{n}"} for n in range(2, 501)]
    prepare_for_ranking(tenant, metrics=series("s100", "cpu", [4] * 31 + [90] * 3), catalogue=catalogue)
    drawn = report_on(tenant, window(30, 34), "s1").call_map
    assert drawn.chain == ["s100", "s50", "s25", "s12", "s6", "s3", "s1"]
    assert {(above, below) for below, above in pairwise(drawn.chain)} <= set(drawn.calls)
    assert {"s200", "s201", "s101"} <= {each.name for each in drawn.places}
    assert (len({(each.row, each.column) for each in drawn.places}), drawn.services) == (15, 500)
    assert len(drawn.places) <= MAX_PLACES


@pytest.mark.parametrize(("period", "words"), [((20, 24), "Nothing in the telemetry"), ((500, 504), "too little")])
def test_with_no_cause_the_report_says_so(tenant, period, words):
    busy_database(tenant)
    report = report_on(tenant, window(*period))
    assert words in as_html(report)
    assert words in as_markdown("postmortem.md", report)


@pytest.mark.parametrize("template", ["postmortem.md", "summary.md"])
def test_text_stays_text_in_markdown(tenant, template):
    tenant, incident = failing_database(tenant)
    text = as_markdown(template, reported(tenant, incident), register.find(tenant, incident))
    tokens = MarkdownIt().enable("table").parse(text)
    inline = [child for token in tokens for child in token.children or []]
    assert {each.type for each in (*tokens, *inline)} & {"html_block", "html_inline", "link_open", "image"} == set()
    assert any(f"{SCRIPT} [x](http://y) | @all" in each.content for each in inline)


def test_the_command_writes_one_report_for_each_window(tenant, tmp_path):
    busy_database(tenant)
    (tmp_path / "w.csv").write_text(f"start,end\n{iso(at(20))},{iso(at(24))}\n{iso(at(30))},{iso(at(34))}\n")
    files = "--html", tmp_path / "r.html", "--postmortem", tmp_path / "r.md"
    assert run("investigate", "--tenant", "shop", "--windows", tmp_path / "w.csv", *files).returncode == 0
    found = {path.name: "The likeliest cause is db" in path.read_text() for path in tmp_path.glob("r*.*")}
    assert found == {"r-1.html": False, "r-1.md": False, "r-2.html": True, "r-2.md": True}
