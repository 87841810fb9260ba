"""What a tool would collect from the cluster: its objects and its logs."""

import random

from tests.clusters.cluster import HOUR, is_ready, name_of
from tests.clusters.controllers import reconcile
from tests.clusters.workloads import clone

LOG_EVERY = 30
NOT_DESCRIBED = ("StorageClass", "Namespace")


def objects_of(cluster):
    """As `kubectl get -A -o json` lists them."""
    reconcile(cluster)
    items = [*cluster.objects.values(), *(event for events in cluster.events.values() for event in events)]
    if cluster.sparse:
        items = [_described(clone(each)) for each in items if each["kind"] not in NOT_DESCRIBED]
    return {"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": items}


def logs_of(cluster):
    """An hour of ordinary requests, and whatever a fault has added."""
    draw, rows = random.Random(cluster.age), list(cluster.lines)
    for workload in cluster.apps:
        pods = [(cluster.age_of(pod["metadata"]["creationTimestamp"]), pod) for pod in workload.pods if is_ready(pod)]
        for age in range(HOUR - draw.randrange(LOG_EVERY), 0, -LOG_EVERY):
            serving = [name_of(pod) for created, pod in pods if created > age]
            # A log store also keeps the lines of pods that have gone.
            if serving or (not cluster.logs_name_pods and (pods or age > cluster.began)):
                message = f"INFO GET /v1/items/{draw.randrange(9999)} 200 {draw.randint(2, 80)}ms"
                if draw.random() < 0.02:
                    message = "WARN client closed the connection before the reply was sent"
                component = draw.choice(serving) if cluster.logs_name_pods else workload.name
                rows.append({"time": cluster.time(age), "component": component, "message": message})
    return sorted(rows, key=lambda row: row["time"])


def _described(item):
    """Only what could be rebuilt from `kubectl describe`, where the Events alone say why."""
    item["metadata"].pop("managedFields", None)
    status = item.get("status", {})
    if "conditions" in status:
        kept = ("type", "status") if item["kind"] == "Pod" else ("type", "status", "reason")
        status["conditions"] = [{key: each[key] for key in kept if key in each} for each in status["conditions"]]
    for container in (*status.get("containerStatuses", []), *status.get("initContainerStatuses", [])):
        container["state"].get("waiting", {}).pop("message", None)
    if item["kind"] == "Pod" and status["phase"] == "Pending":
        del item["metadata"]["creationTimestamp"]
    if item["kind"] == "ConfigMap":
        del item["data"]
    return item
