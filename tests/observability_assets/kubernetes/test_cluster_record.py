"""A cluster's objects as changes, graph, incidents and evidence."""

import json

import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.graph import own_turtle
from observability_assets.investigation.inquiry import investigate_window
from observability_assets.ranking import hourly
from observability_assets.ranking.window import Question
from observability_assets.remediation.proposal import propose
from tests import building
from tests.commands import error_of, json_lines, run
from tests.knowledge import write
from tests.manifests import (
    PULL_FAILS,
    diagnosed,
    first_cause,
    item,
    land_snapshot,
    listing,
    node,
    said_of_first,
    workload,
)
from tests.telemetry import at, graph_of, land, line, roll_up, select, series, stored, window

WEB = workload("web", env=[{"name": "CART_ADDR", "value": "cart:80"}])
CHANGES = "SELECT ?said WHERE { [] code:inferredFrom 'kubernetes' ; corr:summary ?said }"


def limit(memory):
    return {"resources": {"limits": {"memory": memory}}}


def bad_rollout(made):
    return workload("cart", "v42", made, revision=2, state=PULL_FAILS)


def answer_at(tenant, start, end):
    building.harvest(tenant)
    return investigate_window(tenant, Question(comparison_of(window(start, end))))


@pytest.mark.parametrize(
    ("after", "said"),
    [
        (workload("cart", **limit("64Mi")), "Deployment cart: memory limit 512Mi → 64Mi"),
        (workload("cart", "v42", **limit("512Mi")), "Deployment cart: image v41 → v42"),
        (workload("cart", replicas=0, **limit("512Mi")), "Deployment cart: replicas 3 → 0"),
        (workload("cart", **limit("512Mi"))[:-1], "Service cart was deleted"),
    ],
)
def test_a_change_is_the_difference_between_two_versions(tenant, after, said):
    replicas = 3 if "replicas" in said else 1
    land_snapshot(tenant, 50, *WEB, *workload("cart", replicas=replicas, **limit("512Mi")))
    land_snapshot(tenant, 70, *WEB, *after)
    building.harvest(tenant)
    assert select(tenant, CHANGES) == [(said,)]
    assert select(tenant, CHANGES, as_of=at(69)) == []


def test_one_snapshots_replica_sets_show_the_rollout_and_the_card_undoes_it(tenant):
    land_snapshot(tenant, 30, *WEB, workload("cart", replicas=0)[1], *bad_rollout(25))
    answer = diagnosed(tenant)
    assert (first_cause(answer), answer.causes[0].reason) == (("cart", "image"), "change")
    assert "ImagePullBackOff: manifest unknown" in said_of_first(answer)
    assert "image v41 → v42" in said_of_first(answer)
    assert list(propose(tenant, answer, None).steps) == ["kubectl rollout undo deployment/cart --namespace=shop"]


def test_the_graph_says_what_owns_selects_mounts_refers_to_and_runs_on_what(tenant):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "carts"}}]
    sources = [{"secretRef": {"name": "db"}}, {"secretRef": {"name": "gone"}}, {"configMapRef": {"name": "unlisted"}}]
    cart = workload("cart", spec={"volumes": volumes}, envFrom=sources)
    land_snapshot(tenant, 30, *cart, node(), item("Secret", "db"), item("PersistentVolumeClaim", "carts"))
    building.harvest(tenant)

    def pairs(term):
        return select(tenant, f"SELECT ?a ?b WHERE {{ [ k8s:name ?a ] k8s:{term} [ k8s:name ?b ] }}")

    assert pairs("owns") == [("cart", "cart-1"), ("cart-1", "cart-1-0")]
    assert pairs("selects") == [("cart", "cart-1-0")]
    assert pairs("mounts") == [("cart", "carts"), ("cart-1-0", "carts")]
    assert pairs("refersTo") == [("cart", "db")]
    assert pairs("runsOn") == [("cart-1-0", "node-1")]
    assert select(tenant, "SELECT ?name WHERE { [] k8s:missing ?name }") == [("Secret/gone",)]
    assert not list(graph_of(tenant, as_of=at(29)).rows("SELECT ?name WHERE { [] k8s:name ?name }"))


def test_a_pods_workload_is_its_owner_whatever_its_name_looks_like(tenant):
    deployment, replica_set, pod, _ = workload("cart")
    pod["metadata"]["name"] = "mail-6f7c9d8b5-k2x9p"
    land_snapshot(tenant, 20, deployment, replica_set, pod)
    land(tenant, logs=[line(n / 10, pod["metadata"]["name"], "ERROR no") for n in range(220, 260)])
    land(tenant, logs=[line(n, pod["metadata"]["name"], "fine") for n in range(26)])
    cause = answer_at(tenant, 21, 26).causes[0]
    assert cause.service == "cart"


def test_a_kind_that_was_not_listed_is_unknown(lake):
    for name, more, expected in (("a", [], None), ("b", workload("mail"), ("cart", "reference"))):
        fresh = workload("cart", made=25, revision=2, env=[{"name": "DB_ADDR", "value": "mial:80"}])
        before = workload("cart", replicas=0, env=[{"name": "DB_ADDR", "value": "mail:80"}])[1]
        land_snapshot(tenant := lake.tenant_to_fill(name), 30, before, *fresh[:-1], *more)
        assert first_cause(diagnosed(tenant)) == expected


def test_a_finding_opens_an_incident_and_an_earlier_window_does_not_see_it(tenant):
    land_snapshot(tenant, 10, *WEB, *workload("cart"))
    for minute in (32, 33, 34):
        land_snapshot(tenant, minute, *WEB, *bad_rollout(30))
    assert answer_at(tenant, 5, 31).verdict == "no_anomaly"
    assert first_cause(answer_at(tenant, 28, 35)) == ("cart", "image")
    (incident,) = building.incidents(tenant)
    assert (incident.start, "cart" in incident.components) == (at(30), True)
    assert select(tenant, "SELECT ?kind WHERE { [] a k8s:Finding ; k8s:finding ?kind }") == [("image",)]


@pytest.mark.parametrize(("symptom", "expected"), [(None, None), ("cart", ("cart", "image"))])
def test_a_finding_that_has_cleared_is_the_cause_only_of_harm_that_it_did(tenant, symptom, expected):
    land_snapshot(tenant, 32, *WEB, *bad_rollout(30))
    land_snapshot(tenant, 36, *WEB, *workload("cart", "v42", 30, revision=2))
    building.harvest(tenant)
    answer = investigate_window(tenant, Question(comparison_of(window(28, 37)), symptom))
    assert first_cause(answer) == expected


def test_an_old_snapshot_is_partial_coverage(tenant):
    land_snapshot(tenant, 10, *WEB)
    roll_up(tenant, logs=[line(n, "web", "fine") for n in range(50)])
    (gap,) = (each for each in answer_at(tenant, 40, 45).coverage if each.source == "kubernetes")
    assert (gap.status, "last seen at" in gap.note) == ("partial", True)


def test_a_tenants_own_shape_reports_a_finding_and_refuses_nothing(tenant, tmp_path):
    shape = """@prefix sh: <http://www.w3.org/ns/shacl#> .
    <urn:Pinned> a sh:NodeShape ; sh:targetClass k8s:Workload ; k8s:finding "image" ;
        sh:property [ sh:path k8s:image ; sh:not [ sh:pattern ":latest$" ] ; sh:message "Pin the image." ] ."""
    write(tmp_path, {"pinned.ttl": shape, "odd.ttl": shape.replace('"image"', '"odd"')})
    assert "The finding is one of" in str(own_turtle.add(tmp_path / "odd.ttl", tenant))
    assert own_turtle.add(tmp_path / "pinned.ttl", tenant) == []
    land_snapshot(tenant, 30, *WEB, *workload("cart", "latest", made=25))
    answer = answer_at(tenant, 21, 31)
    assert (first_cause(answer), said_of_first(answer)) == (("cart", "image"), "Deployment cart: Pin the image.")
    assert select(tenant, "SELECT ?image WHERE { [] k8s:image ?image }") == [("cart:latest",), ("web:v41",)]


def test_a_name_stays_text_in_a_step_and_on_the_page(tmp_path):
    name = "--all; rm <b>x</b>"
    (path := tmp_path / "a.json").write_text(json.dumps(listing(*workload(name, made=25, state=PULL_FAILS))))
    said = run("diagnose", path, "--html", tmp_path / "a.html").stdout
    assert f"kubectl set image 'deployment/{name}' app=IMAGE --namespace=shop" in said
    assert "<b>x</b>" not in (page := (tmp_path / "a.html").read_text()) and "&lt;b&gt;x&lt;/b&gt;" in page


def test_diagnose_keeps_nothing_and_says_what_it_lacks(tmp_path, home, monkeypatch):
    (path := tmp_path / "a.json").write_text(json.dumps(listing(*WEB, *bad_rollout(25))))
    assert json_lines("diagnose", path)[0]["causes"][0]["finding"] == "image"
    assert home.tenants() == []
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    assert "kubeconfig" in error_of("diagnose")
    assert "none.json" in error_of("diagnose", tmp_path / "none.json")


def test_tenants_do_not_see_each_others_clusters(lake):
    land_snapshot(lake.tenant_to_fill("a"), 30, *bad_rollout(25))
    land_snapshot(other := lake.tenant_to_fill("b"), 30, *WEB)
    assert diagnosed(other).verdict == "no_anomaly"
    assert not stored(other, "objects")["name"].str.contains("cart").any()


def test_a_chain_of_crashes_is_followed_to_its_end(tenant):
    looping = {"waiting": {"reason": "CrashLoopBackOff"}}
    calls = {"web": "cart:80", "cart": "orders:80", "orders": "db:80", "db": ""}
    chain = (
        workload(name, made=25, state=looping, env=[{"name": "TO_ADDR", "value": to}]) for name, to in calls.items()
    )
    land_snapshot(tenant, 30, *(each for items in chain for each in items))
    answer = diagnosed(tenant)
    assert (first_cause(answer), answer.causes[0].probability > 0.9) == (("db", "crash"), True)
    assert "It holds up cart, orders, web" in said_of_first(answer)


def test_an_hour_whose_worst_minutes_began_in_the_hour_before_is_ranked(tenant):
    land(tenant, metrics=series("db", "cpu", [4] * 58 + [95] * 3 + [4] * 5))
    building.harvest(tenant)
    assert [each.likeliest for each in hourly.read(tenant, at(60))] == ["db"]
