"""Against a real API server, controller manager and scheduler."""

import json
import shlex
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from observability_assets import on_demand
from observability_assets.detection.signal import comparison_of
from observability_assets.investigation.inquiry import investigate_window
from observability_assets.kubernetes.finding import kubectl
from observability_assets.kubernetes.versions import Ref
from observability_assets.ranking.window import Question
from observability_assets.remediation.proposal import propose
from resources.config.clock import Window
from resources.config.source_settings import Kubernetes
from resources.lake.incident_files import outcomes
from resources.sources.kubernetes import api
from tests.commands import error_of, json_lines, run
from tests.servers import wait_for
from tests.services import stack
from tests.services.control_plane import BAD_TAG, ROLE, control_plane
from tests.telemetry import with_source

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("kubernetes")]

NAMES = ("web", "cart", "mail")
PASSWORD = "correct-horse-battery"
IN_SHOP = "--namespace=shop"


def workload(name):
    env = [{"name": "CART_ADDR", "value": "cart:80"}, {"name": "DB_PASS", "value": PASSWORD}] if name == "web" else []
    container = {"name": "app", "image": f"{name}:v41", "ports": [{"containerPort": 8080}], "env": env}
    about, labels = {"metadata": {"name": name, "namespace": "shop"}}, {"app": name}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    deployment = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
    service = {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]}
    yield {"apiVersion": "apps/v1", "kind": "Deployment", **about, "spec": deployment}
    yield {"apiVersion": "v1", "kind": "Service", **about, "spec": service}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("plane"), ["node-1"]) as running:
        running.kubectl("apply", "-f", ROLE)
        running.kubectl("create", "namespace", "shop")
        about = {"name": "db", "namespace": "shop"}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": about, "stringData": {"url": PASSWORD}}
        running.apply(secret, *(each for name in NAMES for each in workload(name)))
        settle(running)
        yield running


def settle(plane):
    def is_settled(each):
        wanted, status = each["spec"]["replicas"], each["status"]
        counts = {status.get(name, 0) for name in ("replicas", "readyReplicas", "updatedReplicas")}
        return status.get("observedGeneration") == each["metadata"]["generation"] and counts == {wanted}

    wait_for(lambda: all(map(is_settled, plane.items("/apis/apps/v1/deployments"))), pause=0.5)


def reader(plane):
    """Signed in with no more than the role that ships."""
    return plane.kubeconfig("reader", plane.kubectl("create", "token", "ontoscope").strip())


@contextmanager
def bad_rollout(plane):
    plane.kubectl("set", "image", "deployment/cart", f"app=cart{BAD_TAG}", IN_SHOP)
    wait_for(lambda: "ErrImagePull" in json.dumps(plane.items("/api/v1/pods")))
    yield
    plane.kubectl("set", "image", "deployment/cart", "app=cart:v41", IN_SHOP)
    settle(plane)


def test_faults_are_named_under_up_and_the_watch_outlasts_a_restart(plane, tenant):
    tenant = with_source(tenant, "cluster", type="kubernetes", kubeconfig=str(reader(plane)))

    def answer_naming(component, finding):
        def look():
            now = datetime.now(UTC)
            question = Question(comparison_of(Window(now - timedelta(minutes=10), now)))
            on_demand.evidence_for(tenant, [question])
            answer = investigate_window(tenant, question)
            first = (answer.causes[0].component, answer.causes[0].finding) if answer.likeliest else (None, None)
            is_whole = ("kubernetes", "ok") in ((each.source, each.status) for each in answer.coverage)
            return answer if is_whole and first == (component, finding) else None

        return wait_for(look, pause=1)

    def take_the_steps(answer):
        for step in propose(tenant, answer, None).steps:
            plane.kubectl(*shlex.split(step)[1:])

    def summaries(answer):
        return [answer.evidence[key].summary for key in answer.causes[0].evidence]

    with stack.up():
        assert answer_naming(None, None).verdict == "no_anomaly"

        plane.kubectl("create", "quota", "small", "--hard=pods=3", IN_SHOP)
        wait_for(lambda: plane.items("/api/v1/resourcequotas")[0]["status"].get("used"))
        plane.kubectl("scale", "deployment/web", "deployment/mail", "--replicas=2", IN_SHOP)
        answer = answer_naming("shop", "admission")
        assert (answer.causes[0].service, "exceeded quota: small" in summaries(answer)[0]) == (None, True)
        plane.kubectl("delete", "quota", "small", IN_SHOP)
        plane.kubectl("scale", "deployment/web", "deployment/mail", "--replicas=1", IN_SHOP)
        settle(plane)

        plane.kubectl("taint", "node", "node-1", "reserved=batch:NoSchedule")
        plane.kubectl("delete", "pods", "--selector=app in (web,mail)", IN_SHOP)
        answer = answer_naming("node-1", "scheduling")
        assert "Node node-1: taint reserved none → batch:NoSchedule" in summaries(answer)[-1]
        take_the_steps(answer)
        settle(plane)

        plane.kubectl(
            "patch", "service/cart", "--type=json", '-p=[{"op": "remove", "path": "/spec/selector"}]', IN_SHOP
        )
        take_the_steps(answer_naming("cart", "routing"))
        assert answer_naming(None, None).verdict == "no_anomaly"

        # Its token is replaced while the server is down, and a Service goes before the watch is back.
        plane.kubectl("delete", "serviceaccount", "ontoscope")
        plane.kubectl("apply", "-f", ROLE)
        reader(plane)
        plane.stop("kube-apiserver")
        plane.start_api_server()
        plane.kubectl("delete", "service/mail", IN_SHOP)
        plane.kubectl("set", "image", "deployment/cart", f"app=cart{BAD_TAG}", IN_SHOP)
        answer = answer_naming("cart", "image")
        assert answer.causes[0].reason == "change"
        assert "Deployment cart: image v41 → v42" in summaries(answer)[-1]
        wait_for(lambda: "cart" in [each.likeliest for each in outcomes(tenant).values()], pause=1)
        take_the_steps(answer)
        settle(plane)
        assert answer_naming(None, None).verdict == "no_anomaly"

    (found,) = json_lines("query", "--tenant", "shop", "SELECT ?said { [] a code:ConfigChange ; corr:summary ?said }")
    assert "Service mail was deleted" in [row["said"]["value"] for row in found["results"]["bindings"]]
    rows = pl.read_parquet(tenant.files("objects", tenant.hours()))
    assert ("Secret", "db") in rows.select("kind", "name").rows()
    assert not rows["body"].str.contains(PASSWORD).any()


def test_diagnose_reads_the_current_cluster_or_any_dump_of_it(plane, tmp_path, monkeypatch, home):
    monkeypatch.setenv("KUBECONFIG", str(reader(plane)))
    assert json_lines("diagnose")[0]["verdict"] == "no_anomaly"
    with bad_rollout(plane):
        said = run("diagnose").stdout
        (tmp_path / "all.yaml").write_text(plane.kubectl("get", "all,events.events.k8s.io", "-A", "-o", "yaml"))
        (tmp_path / "dump.txt").write_text(plane.kubectl("cluster-info", "dump", "--namespaces=default"))
        (tmp_path / "shop.json").write_text(plane.kubectl("get", "pods,replicasets", IN_SHOP, "-o", "json"))
    assert "Likeliest cause: cart, image after a change" in said
    assert "kubectl rollout undo deployment/cart --namespace=shop" in said
    for names in (["all.yaml"], ["dump.txt", "shop.json"]):
        ((cause, *_),) = (each["causes"] for each in json_lines("diagnose", *(tmp_path / name for name in names)))
        assert (cause["component"], cause["finding"], cause["namespace"]) == ("cart", "image", "shop")
    assert home.tenants() == []


def test_what_may_not_be_read_is_a_gap_in_coverage(plane, monkeypatch):
    plane.kubectl("create", "serviceaccount", "guest", IN_SHOP)
    plane.kubectl("create", "role", "guest", "--verb=list", "--resource=pods,services,events", IN_SHOP)
    plane.kubectl("create", "rolebinding", "guest", "--role=guest", "--serviceaccount=shop:guest", IN_SHOP)
    monkeypatch.setenv(
        "KUBECONFIG", str(plane.kubeconfig("guest", plane.kubectl("create", "token", "guest", IN_SHOP).strip()))
    )
    assert "name a namespace that you may read" in error_of("diagnose")
    (answer,) = json_lines("diagnose", "-n", "shop")
    (gap,) = (each for each in answer["coverage"] if each["source"] == "kubernetes")
    assert (answer["verdict"], gap["status"], gap["note"]) == ("no_anomaly", "partial", "21 kinds: forbidden")
    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig("stranger", "wrong")))
    assert "does not accept the credentials" in error_of("diagnose")


def test_kubectl_takes_every_form_of_step(plane):
    cart, node = Ref("Deployment", "shop", "cart"), Ref("Node", "", "node-1")
    trials = [
        kubectl("drain", node, "--ignore-daemonsets"),
        kubectl("uncordon", node),
        kubectl("expose", cart, "--port=80", "--name=other"),
        kubectl("scale", cart, "--replicas=3"),
        kubectl("set env", cart, "DB_ADDR=db:5432"),
        kubectl("set image", cart, "app=cart:v40"),
        kubectl("set resources", cart, "--containers=app", "--limits=memory=1Gi"),
    ]
    for step in trials:
        assert "dry run" in plane.kubectl(*shlex.split(step)[1:], "--dry-run=server")
    assert "cart" in plane.kubectl(*shlex.split(kubectl("describe", cart))[1:])
    assert plane.kubectl(*shlex.split(kubectl("get", Ref("PersistentVolume,StorageClass", "", "")))[1:]) == ""


def test_lists_are_paged_a_secrets_data_is_not_sent_and_an_old_version_has_expired(plane, monkeypatch):
    monkeypatch.setattr(api, "PAGE_SIZE", 2)
    cluster = api.Api(Kubernetes(type="kubernetes", kubeconfig=reader(plane)))
    resources = {each.kind: each for each in api.RESOURCES}
    deployments, _ = cluster.list(resources["Deployment"], "")
    assert [each["metadata"]["name"] for each in deployments] == sorted(NAMES)
    ((secret,), _) = cluster.list(resources["Secret"], "shop")
    assert set(secret) == {"apiVersion", "kind", "metadata"}
    # A server knows no changes from before it started.
    plane.stop("kube-apiserver")
    plane.start_api_server()
    with pytest.raises(api.Expired):
        list(cluster.watch(resources["Node"], "", "1", 5))
