"""The chart, installed in a real control plane. That has no kubelet, so the pod's commands are run here."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import yaml

from tests.alerts import alert, webhook
from tests.commands import ONTOSCOPE
from tests.servers import free_port, wait_for
from tests.services.control_plane import ROLE, control_plane
from tests.telemetry import at

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("helm")]

CHART = ROLE.with_name("helm") / "ontoscope"
IMAGE = "image=ontoscope:test"
TOKENS = {"MAIN_TOKEN": "main-token", "METRICS_TOKEN": "metrics-token"}


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    if not shutil.which("helm"):
        pytest.skip("helm is not installed; .ci/run shows where it comes from")
    with control_plane(tmp_path_factory.mktemp("plane"), []) as running:
        yield running


def helm(plane, *arguments):
    folders = {f"HELM_{kind}_HOME": str(plane.folder / "helm") for kind in ("CACHE", "CONFIG", "DATA")}
    own = {"KUBECONFIG": str(plane.admin), "KUBECACHEDIR": str(plane.folder / "cache"), **folders}
    return subprocess.run(["helm", *arguments], env={**os.environ, **own}, capture_output=True, text=True)


def install(plane, namespace, *values):
    """Returns its pod, which the strictest of the Pod Security Standards has admitted."""
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    plane.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}})
    pods = f"/api/v1/namespaces/{namespace}/pods"
    before = {each["metadata"]["name"] for each in plane.items(pods)}
    done = helm(plane, "upgrade", "--install", "ontoscope", CHART, "-n", namespace, "--set", ",".join([IMAGE, *values]))
    assert done.returncode == 0, done.stderr
    (pod,) = wait_for(lambda: [each for each in plane.items(pods) if each["metadata"]["name"] not in before])
    return pod


def may_list(plane, namespace, resource):
    account = {"Impersonate-User": f"system:serviceaccount:{namespace}:ontoscope"}
    return plane.http.get(f"/api/v1/{resource}", headers=account).is_success


def test_it_has_no_rights_until_they_are_given_and_its_data_outlasts_it(plane):
    pod = install(plane, "plain")
    assert (pod["spec"]["automountServiceAccountToken"], may_list(plane, "plain", "pods")) == (False, False)
    (service,) = plane.items("/api/v1/namespaces/plain/services")
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    ports = {each["name"]: each["containerPort"] for each in pod["spec"]["containers"][0]["ports"]}
    assert {each["targetPort"]: each["port"] for each in service["spec"]["ports"]} == ports

    pod = install(plane, "plain", "kubernetesRole.create=true")
    wait_for(lambda: may_list(plane, "plain", "pods"))
    assert (pod["spec"]["automountServiceAccountToken"], may_list(plane, "plain", "secrets")) == (True, False)

    pod = install(plane, "plain", "kubernetesRole.create=true", "kubernetesRole.secrets=true", "stopped=true")
    role = plane.http.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/plain:ontoscope").json()
    assert [role["rules"]] == [each["rules"] for each in yaml.safe_load_all(ROLE.read_text()) if "rules" in each]
    assert [key for key in pod["spec"]["containers"][0] if key.endswith("Probe")] == []

    assert helm(plane, "uninstall", "ontoscope", "-n", "plain").returncode == 0
    (claim,) = plane.items("/api/v1/namespaces/plain/persistentvolumeclaims")
    assert "deletionTimestamp" not in claim["metadata"]
    assert pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("image=", "set `image`"),
        ("volume.sise=1Gi", "sise"),
        ("settings=[cluster]", "take [server] and [cluster] out"),
        ("settings=[self_telemetry]", "METRICS_TOKEN"),
    ],
)
def test_values_that_cannot_work_are_refused(plane, values, cause):
    done = helm(plane, "template", CHART, "--set", f"{IMAGE},{values}")
    assert (done.returncode, cause in done.stderr) == (1, True)


def test_the_pods_commands_start_a_server_with_tls_that_passes_its_probes(plane, tmp_path):
    pod = install(plane, "secure", "tlsSecret=certificate")
    settings = plane.http.get("/api/v1/namespaces/secure/configmaps/ontoscope").json()["data"]
    ports = {port: str(free_port()) for port in ("3000", "3001", "4317")}

    def moved(value):
        """To this test's folder and ports, on loopback."""
        text = re.sub(r"(?<=[\" ])(?=/data|/etc/ontoscope)", str(tmp_path), json.dumps(value))
        text = re.sub(rf"\b({'|'.join(ports)})\b", lambda found: ports[found[0]], text)
        return json.loads(text.replace("0.0.0.0", "127.0.0.1"))

    (first,), (container,) = moved(pod["spec"]["initContainers"]), moved(pod["spec"]["containers"])
    certificate = {
        "tls.crt": (plane.folder / "cert.pem").read_text(),
        "tls.key": (plane.folder / "key.pem").read_text(),
    }
    mounts = {each["name"]: Path(each["mountPath"]) for each in container["volumeMounts"]}
    for volume, files in {"settings": moved(settings), "tls": certificate}.items():
        mounts[volume].mkdir(parents=True)
        for name, text in files.items():
            (mounts[volume] / name).write_text(text)
    given = {each["name"]: each["value"] for each in container["env"] if "value" in each}
    environment = {"PATH": f"{Path(ONTOSCOPE).parent}:{os.defpath}", **TOKENS, **given}
    ready, trusted = container["readinessProbe"]["httpGet"], ssl.create_default_context(cadata=certificate["tls.crt"])
    web = httpx.Client(base_url=f"{ready['scheme']}://127.0.0.1:{ports['3001']}", verify=trusted, trust_env=False)

    def is_ready():
        assert server.poll() is None
        with suppress(httpx.TransportError):
            return web.get(ready["path"]).is_success

    def is_live(**changed):
        probe = container["livenessProbe"]["exec"]["command"]
        return subprocess.run(probe, env=environment | changed, capture_output=True).returncode == 0

    subprocess.run(first["command"], check=True)
    with web, subprocess.Popen(container["command"], env=environment, cwd=tmp_path) as server:
        try:
            wait_for(is_ready, pause=0.5)
            wait_for(is_live, pause=1)
            assert not is_live(METRICS_TOKEN="another")
            signed = {"Authorization": f"Bearer {TOKENS['MAIN_TOKEN']}"}
            assert web.post("/t/main/alertmanager", json=webhook(alert(at(0))), headers=signed, timeout=120).is_success
            with socket.create_connection(("127.0.0.1", ports["4317"])) as grpc:
                trusted.set_alpn_protocols(["h2"])
                with trusted.wrap_socket(grpc, server_hostname="127.0.0.1") as secured:
                    assert secured.selected_alpn_protocol() == "h2"
        finally:
            server.terminate()
    assert (server.returncode, is_live()) == (0, False)
    assert (mounts["data"] / "home/tenants/main").is_dir()
