"""What is grounds for a cause or an incident, and what is only a change."""

import numpy as np
import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question, rank_window
from tests import building
from tests.commands import run
from tests.telemetry import at, call, land, line, prepare_for_ranking, series, span, window

OLD, NEW = "web-7d9f8c6b5-x2x4k", "web-6f7c9d8b5-k2x9p"
STEADY = series("web", "latency_ms", [20] * 66)


def after_an_hour(component, metric, usual, *then):
    return series(component, metric, [usual] * 60 + list(then))


def answer_to(tenant, alerted=False, **tables):
    prepare_for_ranking(tenant, **tables)
    return rank_window(tenant, Question(comparison_of(window(60, 66)), alerted=alerted))


@pytest.mark.parametrize(("then", "cause"), [([20, 45, 45, 20, 20, 20], None), ([20, 45, 45, 45, 20, 20], "web")])
def test_a_slowdown_must_last_three_minutes(tenant, then, cause):
    assert answer_to(tenant, metrics=after_an_hour("web", "latency_ms", 20, *then)).likeliest == cause


@pytest.mark.parametrize(("requests", "cause"), [(2, None), (2000, "web")])
def test_a_share_of_failures_is_judged_as_a_count(tenant, requests, cause):
    halved = after_an_hour("web", "availability", 100, 100, 50, 50, 100, 100, 100)
    assert answer_to(tenant, metrics=halved + series("web", "requests", [requests] * 66)).likeliest == cause


@pytest.mark.parametrize(("often", "cause"), [(True, None), (False, "web")])
def test_one_burst_of_errors_is_news_only_where_there_were_none_like_it(tenant, often, cause):
    bursts = {62: 7} | (dict.fromkeys((10, 40), 4) if often else {})
    errors = [line(minute + n / 60, "web", "ERROR reset") for minute, count in bursts.items() for n in range(count)]
    assert answer_to(tenant, logs=[*errors, *(line(n, "web", "fine") for n in range(66))]).likeliest == cause


@pytest.mark.parametrize(("minutes_slow", "cause"), [(3, None), (6, "web")])
def test_a_new_pod_may_be_slow_while_it_warms_up(tenant, minutes_slow, cause):
    new = [None] * 60 + [80] * minutes_slow + [20] * (6 - minutes_slow)
    metrics = series(OLD, "latency_ms", [20] * 61) + series(NEW, "latency_ms", new)
    assert answer_to(tenant, metrics=metrics).likeliest == cause


@pytest.mark.parametrize(("requests", "cause"), [(300, None), (100, "web")])
def test_requests_may_take_longer_when_there_are_more_of_them(tenant, requests, cause):
    metrics = after_an_hour("web", "latency_ms", 20, *[50] * 6) + after_an_hour("web", "requests", 100, *[requests] * 6)
    assert answer_to(tenant, metrics=metrics).likeliest == cause


@pytest.mark.parametrize(("requests", "cause"), [(600, None), (100, "web")])
def test_more_requests_bring_more_of_the_usual_errors(tenant, requests, cause):
    logs = [line(minute, "web", "ERROR reset") for minute in (*range(0, 60, 6), *np.arange(60, 66, 0.75))]
    logs += [line(minute, "web", "fine") for minute in range(66)]
    metrics = after_an_hour("web", "requests", 100, *[requests] * 6)
    assert answer_to(tenant, logs=logs, metrics=metrics).likeliest == cause


@pytest.mark.parametrize(("requests", "cause"), [(1500, None), (100, "web")])
def test_more_requests_bring_more_on_a_counter_of_failures_too(tenant, requests, cause):
    failures = np.cumsum([minute % 3 == 0 for minute in range(60)] + [7] * 6)
    metrics = series("web", "errors_total", failures) + after_an_hour("web", "requests", 100, *[requests] * 6)
    assert answer_to(tenant, metrics=metrics).likeliest == cause


@pytest.mark.parametrize(
    ("component", "metric", "cause"),
    [("batch", "cpu_percent", None), ("web", "cpu_percent", "web"), ("batch", "disk_used_percent", "batch")],
)
def test_only_a_job_may_fill_its_cpu_and_nothing_may_fill_its_disk(tenant, component, metric, cause):
    assert answer_to(tenant, metrics=STEADY + after_an_hour(component, metric, 5, *[97] * 6)).likeliest == cause


def test_an_alert_is_grounds_enough(tenant):
    metrics = STEADY + after_an_hour("batch", "cpu_percent", 5, *[97] * 6)
    assert answer_to(tenant, alerted=True, metrics=metrics).likeliest == "batch"


@pytest.mark.parametrize(("replicas", "cause"), [(9, None), (2, None), (0, "web")])
def test_replicas_may_come_and_go_while_some_are_left(tenant, replicas, cause):
    metrics = after_an_hour("web", "replicas_available", 5, *[replicas] * 6)
    assert answer_to(tenant, metrics=metrics).likeliest == cause


def test_a_service_that_answers_its_callers_is_late_with_its_spans_and_not_down(tenant):
    spans = [each for n in range(66 * 6) for each in call(n / 6, "web", "db")]
    spans = [
        each
        | {"kind": "client" if each["span_id"] == "b" else "server"}
        | {"attributes.peer.service": "db" if each["span_id"] == "b" else None}
        for each in spans
        if each["component"] == "web" or each["time"] < at(60)
    ]
    assert answer_to(tenant, spans=spans).verdict == "no_anomaly"
    assert building.incidents(tenant) == []


def test_a_new_tenants_first_minutes_open_no_incident(tenant):
    land(tenant, metrics=series("web", "errors_total", [15 * minute for minute in range(20)]))
    building.harvest(tenant)
    assert building.incidents(tenant) == []


def test_a_new_tenants_nightly_job_opens_an_incident_on_its_first_night_only(tenant):
    minutes = [*range(0, 60), *range(60, 1440, 30), *range(1440 - 30, 1500)]
    rows = [
        {"time": at(n), "component": "web", "metric": "latency_ms", "value": 200.0 if 45 <= n % 1440 < 50 else 20.0}
        for n in dict.fromkeys(minutes)
    ]
    land(tenant, metrics=rows)
    building.refresh(tenant, "profiles", "signals")
    assert [each.start for each in building.incidents(tenant)] == [at(45)]


def test_a_harmless_change_is_reported_as_a_change(tenant):
    deploy = {"time": at(59), "component": "web", "kind": "deploy", "summary": "Deploy web 2.1"}
    answer = answer_to(tenant, metrics=STEADY + after_an_hour("web", "cpu_percent", 10, *[35] * 6), changes=[deploy])
    assert (answer.verdict, [each.summary for each in answer.changes]) == ("no_anomaly", ["Deploy web 2.1"])
    assert answer.causes[0].service == "web" and answer.causes[0].probability < 0.4
    printed = run("investigate", "--tenant", tenant.name, "--start", at(60).isoformat(), "--end", at(66).isoformat())
    assert "Nothing is doing harm" in printed.stdout and "web: Deploy web 2.1" in printed.stdout
    assert building.incidents(tenant) == []


def test_a_leak_in_bytes_is_timed_against_the_limit_that_another_metric_gives(tenant):
    # From 280 MB at minute 60 it gains 60 MB an hour, and so reaches 1,000 MB at minute 780.
    leak = [1e6 * (280 + max(minute - 60, 0)) for minute in range(0, 480, 2)]
    limits = [
        series("db", f'kube_pod_container_resource_limits{{container="{name}",resource="memory"}}', [size] * 240, 2)
        for name, size in (("db", 1e9), ("proxy", 5e7))
    ]
    used = series("db", 'container_memory_working_set_bytes{container="db"}', leak, every=2)
    land(tenant, metrics=[*used, *limits[0], *limits[1]])
    building.harvest(tenant)
    (incident,) = building.incidents(tenant)
    assert at(295) <= incident.start <= at(305)


@pytest.mark.parametrize(
    ("slow_before", "slow_now", "cause"),
    [(range(0, 56, 4), 3, None), (range(0, 56, 4), 6, None), (range(10, 24), 3, "web"), ((5, 20, 40), 6, "web")],
    ids=["long polls", "long polls for longer", "an earlier fault", "rare jumps"],
)
def test_a_latency_that_often_jumps_must_stay_up_for_longer(tenant, slow_before, slow_now, cause):
    slow = {*slow_before, *range(60, 60 + slow_now)}
    metrics = series("web", "latency_p95_ms", [30_000 if minute in slow else 20 for minute in range(66)])
    assert answer_to(tenant, metrics=metrics).likeliest == cause


@pytest.mark.parametrize(("requests", "cause"), [(800, None), (100, "rare")])
def test_a_service_with_too_few_requests_to_count_shares_the_systems_rise(tenant, requests, cause):
    rare = series("rare", "requests", [minute % 5 == 0 for minute in range(66)]) + series(
        "rare", "latency_ms", [9] * 66
    )
    metrics = after_an_hour("rare", "cpu_percent", 4, *[40] * 6) + after_an_hour(
        "web", "requests", 100, *[requests] * 6
    )
    assert answer_to(tenant, metrics=rare + metrics).likeliest == cause


@pytest.mark.parametrize(("minutes_slow", "cause"), [(3, None), (6, "web")])
def test_a_new_version_that_warms_up_is_no_slice_to_blame(tenant, minutes_slow, cause):
    def request(minute, pod, version):
        ms = 400 if pod == NEW and minute < 60 + minutes_slow else 20
        return span(minute, pod, pod, ms, trace=f"{pod} {minute}", **{"attributes.service.version": version})

    spans = [request(each, OLD, "1.0") for each in np.arange(0, 66, 0.05)]
    spans += [request(each, NEW, "1.1") for each in np.arange(60, 65.99, 0.05)]
    assert answer_to(tenant, spans=spans).likeliest == cause
