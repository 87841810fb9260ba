"""A real Kubernetes control plane on loopback. It has no kubelet, so a thread writes what one would."""

import json
import secrets
import shutil
import ssl
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest
import yaml

from tests.servers import free_port, wait_for

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "openssl")
ROLE = Path(__file__).parents[2] / "deploy" / "kubernetes-role.yaml"
# The image that no registry has.
BAD_TAG = ":v42"
MERGE = {"Content-Type": "application/merge-patch+json"}


class ControlPlane:
    def __init__(self, folder):
        self.folder, self._processes, self._token = folder, {}, secrets.token_hex(16)
        self._etcd, self.url = f"http://127.0.0.1:{free_port()}", f"https://127.0.0.1:{free_port()}"
        subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
        command = f"openssl req -x509 -newkey rsa:2048 -nodes -days 1 {subject}"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        (folder / "tokens.csv").write_text(f"{self._token},admin,1,system:masters\n")
        self.admin = self.kubeconfig("admin", self._token)
        trusted = ssl.create_default_context(cafile=folder / "cert.pem")
        headers = {"Authorization": f"Bearer {self._token}"}
        self.http = httpx.Client(base_url=self.url, verify=trusted, headers=headers, trust_env=False, timeout=60)

    def kubeconfig(self, name, token):
        config = {
            "current-context": name,
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority": "cert.pem"}}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": "test", "user": name}}],
        }
        (draft := self.folder / "draft.yaml").write_text(yaml.safe_dump(config))
        return draft.replace(self.folder / f"{name}.yaml")

    def kubectl(self, *arguments, given=None):
        command = [
            "kubectl",
            f"--kubeconfig={self.admin}",
            f"--cache-dir={self.folder / 'cache'}",
            *map(str, arguments),
        ]
        done = subprocess.run(command, input=given, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def apply(self, *objects):
        self.kubectl("apply", "--validate=false", "-f", "-", given=yaml.safe_dump_all(objects))

    def items(self, path):
        return self.http.get(path).raise_for_status().json()["items"]

    def start(self):
        peers = f"http://127.0.0.1:{free_port()}"
        urls = {"listen-client": self._etcd, "advertise-client": self._etcd, "listen-peer": peers}
        self._run("etcd", "--unsafe-no-fsync", *(f"--{name}-urls={url}" for name, url in urls.items()))
        self.start_api_server()
        shared = f"--kubeconfig={self.admin}", "--leader-elect=false", "--secure-port=0"
        self._run("kube-controller-manager", *shared, "--node-monitor-grace-period=1h")
        self._run("kube-scheduler", *shared)

    def start_api_server(self):
        self._run(
            "kube-apiserver",
            f"--etcd-servers={self._etcd}",
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            f"--secure-port={httpx.URL(self.url).port}",
            *("--tls-cert-file=cert.pem", "--tls-private-key-file=key.pem", "--token-auth-file=tokens.csv"),
            *("--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem"),
            *(f"--service-account-issuer={self.url}", "--service-cluster-ip-range=10.96.0.0/16"),
            "--authorization-mode=RBAC",
        )
        wait_for(self._is_ready)

    def stop(self, *names):
        for name in names or list(self._processes):
            (process := self._processes.pop(name)).kill()
            process.wait()

    def _is_ready(self):
        assert self._processes["kube-apiserver"].poll() is None, (self.folder / "kube-apiserver.log").read_text()
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success

    def _run(self, name, *flags):
        with (self.folder / f"{name}.log").open("a") as log:
            self._processes[name] = subprocess.Popen([name, *flags], cwd=self.folder, stdout=log, stderr=log)

    def add_node(self, name):
        room = {"cpu": "8", "memory": "16Gi", "pods": "110"}
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": _now(), "lastTransitionTime": _now()}
        status = {"capacity": room, "allocatable": room, "conditions": [ready]}
        node = {"metadata": {"name": name, "labels": {"kubernetes.io/hostname": name}}, "status": status}
        self.http.post("/api/v1/nodes", json=node).raise_for_status()

    def act_as_kubelets(self):
        for number, pod in enumerate(self.items("/api/v1/pods"), 2):
            path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
            if "deletionTimestamp" in pod["metadata"]:
                self.http.delete(path, params={"gracePeriodSeconds": 0})
            elif "nodeName" in pod["spec"] and "containerStatuses" not in pod["status"]:
                self.http.patch(f"{path}/status", content=json.dumps({"status": _status(pod, number)}), headers=MERGE)


def _now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


def _status(pod, number):
    (container,) = pod["spec"]["containers"]
    is_well = not container["image"].endswith(BAD_TAG)
    waiting = {"reason": "ErrImagePull", "message": f"{container['image']}: not found"}
    state = {"running": {"startedAt": _now()}} if is_well else {"waiting": waiting}
    about = {"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0}
    ready = {"type": "Ready", "status": str(is_well), "lastTransitionTime": _now()}
    return {
        "phase": "Running" if is_well else "Pending",
        "podIP": f"10.244.0.{number}",
        "conditions": [*pod["status"].get("conditions", []), ready],
        "containerStatuses": [{**about, "ready": is_well, "state": state}],
    }


@contextmanager
def control_plane(folder, nodes):
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        pytest.skip(f"{', '.join(missing)} not installed; .ci/run shows where they come from")
    plane, closed = ControlPlane(folder), threading.Event()

    def kubelets():
        while not closed.wait(0.5):
            with suppress(httpx.HTTPError):
                plane.act_as_kubelets()

    with ExitStack() as stack:
        stack.callback(plane.stop)
        plane.start()
        for name in nodes:
            plane.add_node(name)
        (thread := threading.Thread(target=kubelets)).start()
        stack.callback(thread.join)
        stack.callback(closed.set)
        yield plane
