"""Small Kubernetes objects, for tests that need only a few."""

import json
import tempfile
from pathlib import Path

from observability_assets.investigation.inquiry import investigate_window
from observability_assets.operations import first_look
from resources.config.clock import iso
from tests.telemetry import at, land_file

LONG_AGO = -60 * 24 * 30
PULL_FAILS = {"waiting": {"reason": "ImagePullBackOff", "message": "manifest unknown"}}


def item(kind, name, made=LONG_AGO, namespace="shop", owner=None, labels=None, **fields):
    about = {"name": name, "namespace": namespace, "creationTimestamp": iso(at(made)), "labels": labels}
    owners = [{"kind": owner["kind"], "name": owner["metadata"]["name"], "controller": True}] if owner else None
    return {"apiVersion": "v1", "kind": kind, "metadata": {**about, "ownerReferences": owners}, **fields}


def workload(name, image="v41", made=LONG_AGO, revision=1, replicas=1, state=None, spec=None, **container):
    """A Deployment, its ReplicaSet, its pods and its Service. With a `state`, the pods are not ready."""
    container = {"name": "app", "image": f"{name}:{image}", "ports": [{"containerPort": 8080}], **container}
    labels, spec = {"app": name}, {"containers": [container], **(spec or {})}
    wanted = {"replicas": replicas, "template": {"metadata": {"labels": labels}, "spec": spec}}
    deployment = item("Deployment", name, spec=wanted)
    replica_set = item("ReplicaSet", f"{name}-{revision}", made, owner=deployment, spec=wanted)
    for each in (deployment, replica_set):
        each["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": str(revision)}
    running = {"running": {"startedAt": iso(at(made))}}
    status = {
        "phase": "Pending" if state else "Running",
        "conditions": [{"type": "Ready", "status": str(not state)}],
        "containerStatuses": [{"name": "app", "ready": not state, "state": state or running}],
    }
    placed = {"owner": replica_set, "labels": labels, "spec": {**spec, "nodeName": "node-1"}, "status": status}
    pods = [item("Pod", f"{name}-{revision}-{number}", made, **placed) for number in range(replicas)]
    service = item("Service", name, spec={"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]})
    return [deployment, replica_set, *pods, service]


def node(name="node-1"):
    return item("Node", name, namespace=None, status={"conditions": [{"type": "Ready", "status": "True"}]})


def listing(*items):
    return {"apiVersion": "v1", "kind": "List", "items": items}


def land_snapshot(tenant, minute, *items):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "cluster.json").write_text(json.dumps(listing(*items)))
        return land_file(tenant, "kubernetes", path, at=at(minute))


def diagnosed(tenant):
    return investigate_window(tenant, first_look.last_minutes(tenant))


def first_cause(answer):
    return answer.likeliest and (answer.causes[0].component, answer.causes[0].finding)


def said_of_first(answer):
    return " ".join(answer.evidence[key].summary for key in answer.causes[0].evidence)
