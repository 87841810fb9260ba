import json
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from observability_assets.reports.outside_links import with_links
from observability_assets.reports.report import Report
from resources.config.clock import iso
from resources.config.errors import InputError
from resources.config.link_settings import LinkTemplate
from tests.commands import run
from tests.reports import report_on
from tests.telemetry import at, call, configured, line, prepare_for_ranking, series, window
from tests.traffic import END, START, spans_of
from tests.web import NAME, failing_database, reported, served

SHA, OTHER = "b411349" + "a" * 33, "c0ffee1" + "b" * 33
HOW_TO = Path(__file__).parents[3] / "docs/how-to/link-to-your-tools.md"
MANUAL = "".join(re.findall(r"```toml\n(.*?)```", HOW_TO.read_text(), re.DOTALL))


def link(on, url, title="Tool", **more):
    return LinkTemplate(title=title, on=on, url=url, **more)


def urls(shown):
    return [each.url for each in shown.links]


def by_detector(report):
    return {report.answer.evidence[key].detector: report.exhibits[key] for key in report.answer.causes[0].evidence}


def bad_deploy(tenant):
    """Cart fails from minute 31, just after a deploy of SHA. Web had one of OTHER, a commit that is not on record."""
    times = [n / 10 for n in range(340)]
    changes = [
        {"time": at(20), "component": "cart", "kind": "commit", "summary": "Read the region", "commit": SHA},
        {"time": at(30), "component": "cart", "kind": "deploy", "summary": f"Deploy {SHA[:7]}"},
        {"time": at(5), "component": "web", "kind": "deploy", "summary": "Deploy", "commit": OTHER},
    ]
    prepare_for_ranking(
        tenant,
        spans=[row for time in times for row in call(time, "web", "cart", status="error" if time >= 31 else "ok")],
        logs=[line(time, "cart", "ERROR no region" if time >= 31 else "fine", trace_id=f"t{time}") for time in times],
        metrics=series("cart", "cpu", [4] * 31 + [90] * 3, attributes='{"mode": "user"}'),
        changes=changes,
    )
    return report_on(tenant, window(30, 34))


def test_the_manuals_templates_link_evidence_examples_and_changes(tenant):
    report = with_links(bad_deploy(tenant), configured(tenant, MANUAL).settings.links)
    shown, (before, start, end) = by_detector(report), (int(at(minute).timestamp()) for minute in (-30, 30, 34))
    assert urls(shown["metric"]) == [
        f"https://grafana.example.org/d/DASHBOARD_UID?var-service=cart&from={before}000&to={end}000"
    ]
    assert urls(shown["failed_spans"]) == [
        f"https://jaeger.example.org/search?service=cart&operation=answer&lookback=custom&start={start}000000&end={end}000000"
    ]
    traces = [urls(trace) for each in shown.values() for trace in each.traces]
    assert traces == [["https://jaeger.example.org/trace/web%20cart%2031.0"]]
    assert urls(shown["error_log"].lines[-1]) == ["https://jaeger.example.org/trace/t33.9"]
    (explore,) = urls(shown["error_log"])
    (pane,) = json.loads(parse_qs(urlsplit(explore).query)["panes"][0]).values()
    assert pane["queries"][0]["expr"] == '{service_name="cart"}'
    assert pane["range"] == {"from": f"{start}000", "to": f"{end}000"}
    assert not re.search(r'[\s"{}\\]', explore)

    commit = f"https://github.com/example/cart/commit/{SHA}"
    changes = [key for key, each in report.answer.evidence.items() if each.detector == "change"]
    assert [urls(report.exhibits[key]) for key in changes] == [[commit], [commit]]
    assert [urls(each) for each in report.timeline if each.kind != "signal"] == [
        [f"https://github.com/example/web/commit/{OTHER}"],
        [commit],
        [commit],
    ]


def test_a_link_is_left_out_where_it_does_not_fit_and_an_older_report_has_its_links(tenant):
    stored = bad_deploy(tenant).model_dump(mode="json")
    for each in stored["timeline"]:
        del each["commit"], each["links"]
    templates = [
        link("metrics", "http://a/${metric}/${from}", services=["c*"]),
        link("metrics", "http://b/${service}", services=["web"]),
        link("metrics", "http://c/${namespace}"),
        link(["change", "commit"], "http://d/${commit}"),
    ]
    report = with_links(Report.model_validate(stored), templates)
    assert urls(by_detector(report)["metric"]) == [f"http://a/cpu/{iso(at(-30)).replace(':', '%3A')}"]
    assert [urls(each) for each in report.timeline if each.kind != "signal"] == [[], [f"http://d/{SHA}"], []]


def test_a_dependencys_spans_are_searched_for_under_its_caller(tenant):
    def play(request):
        request.calling("cart", "SELECT", failed=request.is_late, db_system_name="postgresql", server_address="db")

    prepare_for_ranking(tenant, spans=spans_of(play))
    report = with_links(report_on(tenant, window(START, END)), [link("spans", "http://a/${service}/${operation}")])
    assert urls(by_detector(report)["dependency"]) == ["http://a/cart/SELECT"]


def test_pages_and_saved_reports_follow_the_settings_with_no_new_investigation(tenant, tmp_path):
    tenant, incident = failing_database(tenant)
    reported(tenant, incident)
    settings, page = tenant.home.path / "ontoscope.toml", f"/t/shop/incidents/{incident}"
    anchor = 'href="https://logs.test/?q=db%22%3E%3Cimg%20src%3Dx%3E&amp;a=1" rel="noreferrer">&lt;b&gt;'
    with served(tenant.home) as client:
        assert "logs.test" not in client.get(page).text
        added = '[[tenants.shop.links]]\ntitle = "<b>"\non = "logs"\nurl = "https://logs.test/?q=${service}&a=1"'
        settings.write_text(f"{settings.read_text()}\n{added}")
        assert anchor in client.get(page).text
        assert anchor in client.get(f"{page}/report.html").text
        assert "logs.test" in client.get(f"/api{page}").text
    run("investigate", "--tenant", "shop", "--incident", incident, "--html", tmp_path / "r.html")
    assert anchor in (tmp_path / "r.html").read_text()


def test_a_name_cannot_rewrite_a_query():
    template = link("logs", 'https://a/?q={app="${service}"}')
    assert template.filled({"service": "a&b#c"}) == "https://a/?q=%7Bapp=%22a%26b%23c%22%7D"
    assert template.filled({"service": NAME}) is None


@pytest.mark.parametrize(
    ("on", "url", "problem"),
    [
        ("trace", "javascript:alert(1)", "must begin with http:// or https://"),
        ("trace", "//a/${trace_id}", "must begin with http:// or https://"),
        ("trace", "https://${service}/", "the host in `url` must be written out"),
        ("trace", "https://a${service}", "the host in `url` must be written out"),
        ("trace", "https://me:secret@a/", "no placeholder, user or password"),
        ("trace", "https://a/${traceId}", "there is no placeholder ${traceId} on 'trace'; use one of service,"),
        ("logs", "https://a/${commit}", "there is no placeholder ${commit} on 'logs'"),
        ("trace", "https://a/${trace_id", "has no closing }"),
        ("trace", "https://a/{trace_id}", "with a dollar, as ${trace_id}"),
        ("traces", "https://a/", "on.0: Input should be 'metrics', 'spans'"),
    ],
)
def test_a_bad_template_is_refused_with_its_cause(tenant, on, url, problem):
    with pytest.raises(InputError, match=f"tenants.shop.links.0.*{re.escape(problem)}"):
        _ = configured(tenant, f'links = [{{ title = "Tool", on = "{on}", url = "{url}" }}]').settings
