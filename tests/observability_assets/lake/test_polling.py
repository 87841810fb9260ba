"""What any source may do wrong, with a stand-in for Prometheus."""

import threading

import pytest

from observability_assets.enrichers.coverage import Coverage, coverage
from observability_assets.runs import materialize
from resources.sources.pollers import client
from tests.commands import json_lines, run
from tests.servers import free_port, stand_in
from tests.telemetry import T0, land, line, poll, roll_up, select, stored, window, with_source

QUERY = '{ cpu = "rate(cpu[1m])" }'


def samples(path, query, headers):
    times = range(int(query["start"]), int(query["end"]) + 1, int(query["step"]))
    series = {"metric": {"service": "cart"}, "values": [[time, "1"] for time in times]}
    return {"status": "success", "data": {"resultType": "matrix", "result": [series]}}


def metrics_coverage(tenant):
    roll_up(tenant)
    return next(each for each in coverage(tenant, window(0, 60)) if each.source == "metrics")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(client, "FIRST_PAUSE_SECONDS", 0)


def test_a_closed_hour_is_asked_for_once_and_again_when_the_settings_change(tenant):
    asked = []
    with stand_in(lambda *request: asked.append(request) or samples(*request)) as url:
        for step in (30, 30, 60):
            assert poll(with_source(tenant, "prometheus", url=url, queries=QUERY, step_seconds=step), T0) == ("ok", "")
    assert (len(asked), len(stored(tenant, "metrics")), tenant.hours()) == (2, 120, [T0])
    assert metrics_coverage(tenant) == Coverage("metrics", "ok")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((401, {}, b"bad token s3cr3t"), "HTTP 401 Unauthorized bad token [secret]"),
        ((503, {"Retry-After": "3600"}, b""), "HTTP 503 Service Unavailable"),
        ((200, {}, b'{"data": {"res'), "the reply is cut short"),
        ((200, {"Content-Length": 500}, b"{}"), "cannot be reached (peer closed"),
        ((302, {"Location": "/login"}, b""), "HTTP 302"),
        ([], "unexpected reply"),
    ],
)
def test_a_bad_answer_costs_coverage_with_its_cause(tenant, monkeypatch, reply, cause):
    monkeypatch.setenv("TOKEN", "s3cr3t")
    with stand_in(lambda *_: reply) as url:
        poll(with_source(tenant, "prometheus", url=url, token_env="TOKEN"), T0)
    found = metrics_coverage(tenant)
    assert found.status == "missing"
    assert found.note.startswith(f"prometheus: {cause}")


def test_a_source_that_hangs_is_given_up_on(tenant):
    released = threading.Event()
    with stand_in(lambda *_: released.wait()) as url:
        outcome = poll(with_source(tenant, "prometheus", url=url, timeout_seconds=0.2), T0)
        released.set()
    assert outcome == ("missing", "no full answer within 0.2 s")


def test_a_busy_source_is_tried_again_with_its_token(tenant, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cr3t")
    tokens = []

    def busy_at_first(path, query, headers):
        tokens.append(headers["Authorization"])
        return samples(path, query, headers) if len(tokens) == 3 else (429, {"Retry-After": "0"}, b"")

    with stand_in(busy_at_first) as url:
        assert poll(with_source(tenant, "prometheus", url=url, queries=QUERY, token_env="TOKEN"), T0) == ("ok", "")
    assert tokens == ["Bearer s3cr3t"] * 3


def test_a_warning_is_partial_coverage_until_a_later_poll_is_whole(tenant):
    warnings = ["one store is down"]
    with stand_in(lambda *request: {**samples(*request), "warnings": warnings}) as url:
        tenant = with_source(tenant, "prometheus", url=url, queries=QUERY)
        poll(tenant, T0)
        assert metrics_coverage(tenant) == Coverage("metrics", "partial", "prometheus: cpu: one store is down")
        warnings.clear()
        poll(tenant, T0)
    assert (metrics_coverage(tenant).status, len(stored(tenant, "metrics"))) == ("ok", 120)


def test_a_dead_source_does_not_cost_the_harvest(tenant):
    tenant = with_source(tenant, "prometheus", url=f"http://127.0.0.1:{free_port()}")
    land(tenant, logs=[line(minute, "web", "hello") for minute in range(60)])
    materialize(tenant, [T0])
    told = "SELECT ?source ?status { [] harvest:source ?source ; harvest:status ?status }"
    assert {("logs", "ok"), ("metrics", "missing")} <= set(select(tenant, told))
    assert select(tenant, 'SELECT ?why { [] harvest:source "metrics" ; corr:summary ?why }')[0][0].startswith(
        "prometheus: cannot be reached"
    )


def test_doctor_tries_each_source_and_lands_nothing(tenant):
    with stand_in(samples) as url:
        with_source(tenant, "prometheus", url=url, queries=QUERY)
        ((found,),) = json_lines("doctor")
        assert found.pop("placement")["components"] == ["cart"]
        assert found == {"tenant": "shop", "source": "prometheus", "status": "ok", "note": "10 rows"}
        with_source(tenant, "prometheus", url=url, token_env="UNSET_TOKEN")
        failed = run("doctor")
    assert (failed.returncode, tenant.hours()) == (1, [])
    assert "the environment variable UNSET_TOKEN is not set" in failed.stdout
