"""A simulated cluster with kube-prometheus-stack, from its exports to its incident."""

import json

import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question, rank_window
from tests import building
from tests.alerts import alert, webhook
from tests.telemetry import at, land_texts, prepare_for_ranking, sweep_hours, window

PODS = {"cart": "cart-6f7c9d8b5-k2x9p", "till": "till-5c8d7b6f4-q7w2z"}
KUBELET = {"job": "kubelet", "service": "mon-kubelet", "endpoint": "https-metrics", "instance": "10.0.0.4:10250"}
STATE = {"job": "kube-state-metrics", "service": "mon-kube-state-metrics", "instance": "10.1.1.7:8080"}


def total(name, labels, steps):
    values = [[at(minute).timestamp(), str(sum(steps[: minute + 1]))] for minute in range(len(steps))]
    return {"metric": {"__name__": name, **labels}, "values": values}


def metrics(fault):
    for service, pod in PODS.items():
        for container, usual in (("app", 50), ("proxy", 1)):
            own = {"namespace": "shop", "pod": pod, "container": container}
            is_hit = (service, container) == ("cart", "proxy")
            cadvisor = {**KUBELET, **own, "node": "n1", "id": f"/kubepods/{pod}/{container}", "image": "docker.io/a:1"}
            busy = 10 if is_hit and fault == "cpu" else usual
            yield total("container_cpu_usage_seconds_total", cadvisor, [usual] * 31 + [busy] * 4)
            restarts = [0] * 32 + [int(is_hit and fault == "process_down")] + [0] * 2
            yield total("kube_pod_container_status_restarts_total", {**STATE, **own}, restarts)


@pytest.mark.parametrize("fault", ["cpu", "process_down"])
def test_the_pod_is_named_and_not_what_reports_on_it(tenant, fault):
    reply = {"status": "success", "data": {"resultType": "matrix", "result": list(metrics(fault))}}
    land_texts(tenant, "prometheus", {"reply.json": reply})
    firing = alert(at(33), name="KubePodNotReady", namespace="shop", pod=PODS["cart"], **STATE)
    land_texts(tenant, "alertmanager", {"alerts.json": json.dumps(webhook(firing))})
    prepare_for_ranking(tenant)
    (cause,) = rank_window(tenant, Question(comparison_of(window(30, 35)))).causes
    assert (cause.component, cause.service, cause.namespace, cause.reason) == (PODS["cart"], "cart", "shop", fault)
    sweep_hours(tenant)
    assert [(each.components, each.alerts) for each in building.incidents(tenant)] == [(["cart"], 1)]
