import json

import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.feedback import lessons
from observability_assets.incidents.alert_owners import with_owners
from observability_assets.ranking.window import Question, rank_window
from tests import building
from tests.reports import report_on
from tests.telemetry import (
    at,
    call,
    configured,
    land,
    line,
    prepare_for_ranking,
    roll_up,
    select,
    series,
    stored,
    sweep_hours,
    window,
)

POD = "api-6f7c9d8b5-k2x9p"


def cpu(name, high, **where):
    return series(name, "cpu", [4] * 31 + [high] * 4, attributes=json.dumps(where))


def answer_of(tenant, **question):
    return rank_window(tenant, Question(comparison_of(window(30, 35)), **question))


def told(answer):
    return [(each.service, each.environment, each.namespace) for each in answer.causes]


def test_one_name_in_two_namespaces_is_two_components_and_a_change_may_be_to_either(tenant):
    steady = series("api", "cpu", [95] * 35, attributes='{"k8s.namespace.name": "search"}')
    change = {"time": at(30), "component": "api", "kind": "deploy", "summary": "Deploy api"}
    prepare_for_ranking(tenant, metrics=[*cpu("api", 60, namespace="billing"), *steady], changes=[change])
    answer = answer_of(tenant)
    assert (told(answer), answer.likeliest) == ([("api", None, "billing")], "api (billing)")
    assert any("Deploy api" in answer.evidence[key].summary for key in answer.causes[0].evidence)


def test_a_name_that_only_one_component_has_keeps_its_iri(tenant):
    prepare_for_ranking(tenant, metrics=cpu("api", 90, namespace="shop", environment="prod", cluster="eu"))
    assert select(tenant, "SELECT ?s { ?s a ops:Service }") == [("urn:ontoscope:id/shop/component/api",)]
    assert told(answer_of(tenant)) == [("api", "prod", "shop")]
    where = "SELECT ?e ?c ?n { [] ops:environment ?e ; ops:clusterName ?c ; ops:namespace ?n }"
    assert (select(tenant, where), select(tenant, where, as_of=at(-1))) == ([("prod", "eu", "shop")], [])


def test_staging_never_outranks_production_and_has_its_own_incident(tenant):
    metrics = [*cpu("api", 4, env="prod"), *cpu("db", 30, env="prod"), *cpu("api", 99, env="staging")]
    alerts = [
        {"time": at(33), "name": "Busy", "labels": json.dumps({"service": name, "env": environment})}
        for name, environment in [("db", "prod"), ("api", "staging")]
    ]
    prepare_for_ranking(tenant, metrics=metrics, alerts=alerts)
    assert told(answer_of(tenant)) == [("db", "prod", None), ("api", "staging", None)]
    assert told(answer_of(tenant, stage="staging"))[0] == ("api", "staging", None)
    sweep_hours(tenant)
    found = sorted((each.stage, each.components, each.alerts) for each in building.incidents(tenant))
    assert found == [("", ["db"], 1), ("staging", ["api (staging)"], 1)]


def test_staging_is_not_the_cause_of_productions_symptom(tenant):
    prepare_for_ranking(tenant, metrics=[*cpu("api", 4, namespace="shop"), *cpu("api", 99, namespace="shop-staging")])
    assert (answer_of(tenant).likeliest, answer_of(tenant, symptom="api").verdict) == ("api (staging)", "no_anomaly")


def test_a_staging_node_never_outranks_production(tenant):
    metrics = [*cpu("db", 12, env="prod"), *scraped("node_load1", BUSY, node="n1", env="staging")]
    prepare_for_ranking(tenant, metrics=metrics)
    assert told(answer_of(tenant)) == [("db", "prod", None), (None, "staging", None)]
    assert answer_of(tenant, stage="staging").likeliest == "n1 (staging)"


def test_a_node_of_no_environment_may_be_the_cause_in_staging(tenant):
    metrics = [*cpu("api", 4, env="prod"), *cpu("api", 4, env="staging"), *scraped("node_load1", BUSY, node="n1")]
    prepare_for_ranking(tenant, metrics=metrics)
    answer = answer_of(tenant, stage="staging")
    assert (answer.verdict, answer.likeliest) == ("cause_found", "n1")


def test_a_tenant_with_only_staging_keeps_plain_names(tenant):
    prepare_for_ranking(tenant, metrics=[*cpu("api", 99, env="staging"), *cpu("dns", 4)])
    assert answer_of(tenant).likeliest == "api"


def test_a_setting_mends_history(tenant):
    prepare_for_ranking(tenant, metrics=[*cpu("api", 60, team="billing"), *cpu("api", 4, team="search")])
    prepare_for_ranking(tenant := configured(tenant, 'labels.namespace = ["team"]'))
    assert told(answer_of(tenant)) == [("api", None, "billing")]


def test_a_pod_belongs_to_the_service_that_its_spans_name(tenant):
    spans = [{**each, "service": "storefront"} for n in range(35) for each in call(n, POD, POD)]
    prepare_for_ranking(tenant, spans=spans, metrics=cpu(POD, 90))
    assert told(answer_of(tenant)) == [("storefront", None, None)]


def test_a_namesakes_examples_are_its_own(tenant):
    spans = [
        {**each, "trace_id": f"{where} {n}", "attributes": json.dumps({"namespace": where})}
        for where, bad in [("billing", "error"), ("search", "ok")]
        for n in range(350)
        for each in call(n / 10, "web", "api", status=bad if n > 310 else "ok")
    ]
    prepare_for_ranking(tenant, spans=spans)
    report = report_on(tenant, window(30, 35))
    (trace,) = (trace for each in report.exhibits.values() for trace in each.traces)
    assert (report.answer.likeliest, trace.trace_id.split()[0]) == ("api (billing)", "billing")
    assert report.call_map.calls == [("web (billing)", "api (billing)")]


def test_a_cron_jobs_pod_may_end(tenant):
    ended = [*series("sync-29962620-x2x4k", "cpu", [4] * 31), *series(POD, "cpu", [4] * 31)]
    land(tenant, metrics=ended)
    prepare_for_ranking(tenant, metrics=series("db", "cpu", [4] * 35))
    assert told(answer_of(tenant)) == [("api", None, None)]


def scraped(metric, values, **labels):
    return series(None, metric, values, resource="{}", attributes=json.dumps(labels))


BUSY, IDLE = [4] * 31 + [90] * 4, [4] * 35


@pytest.mark.parametrize(
    ("metric", "labels"),
    [
        ("node_uname_info", {"job": "servers", "instance": "10.0.0.4:9100", "nodename": "n1"}),
        ("kube_node_info", {"job": "kube-state-metrics", "instance": "x:80", "node": "n1", "internal_ip": "10.0.0.4"}),
        ("up", {"job": "kubelet", "instance": "10.0.0.4:10250", "node": "n1"}),
    ],
)
def test_a_node_exporters_address_takes_the_nodes_name(tenant, metric, labels):
    exporter = {"job": "servers", "instance": "10.0.0.4:9100"}
    alert = {"time": at(33), "name": "Busy", "labels": json.dumps(exporter)}
    metrics = [*scraped("node_load1", BUSY, **exporter), *scraped(metric, [1] * 35, **labels)]
    prepare_for_ranking(tenant, metrics=metrics, alerts=[alert])
    assert [(each.component, each.level) for each in answer_of(tenant).causes] == [("n1", "node")]
    assert with_owners(tenant, stored(tenant, "alerts"))["owner"].to_list() == ["n1"]


def test_nodes_of_one_name_in_two_clusters_are_two_and_each_has_its_own_pods(tenant):
    metrics = [
        row
        for cluster, load, pod in [("eu", BUSY, POD), ("us", IDLE, "db-6f7c9d8b5-k2x9p")]
        for row in (
            *scraped("node_load1", load, node="n1", cluster=cluster),
            *scraped("cpu", IDLE, node="n1", cluster=cluster, pod=pod),
        )
    ]
    prepare_for_ranking(tenant, metrics=metrics)
    assert [(each.component, each.cluster) for each in answer_of(tenant).causes] == [("n1", "eu")]
    placed = select(tenant, "SELECT ?pod ?node { [] ops:name ?pod ; ops:runsOn/ops:name ?node }")
    assert placed == [(POD, "n1 (eu)"), ("db-6f7c9d8b5-k2x9p", "n1 (us)")]


def test_a_lesson_has_the_log_lines_of_its_own_namesake(tenant):
    lines = [line(1, "api", f"{name} is full", attributes=json.dumps({"namespace": name})) for name in ("a", "b")]
    roll_up(tenant, logs=lines)
    assert lessons._templates(tenant, "api (b)", window(0, 5)) == ["b is full (×1)"]
