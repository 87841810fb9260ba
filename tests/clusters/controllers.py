"""Works out the statuses and Endpoints that follow from the pods, so that no fault has to."""

from collections import defaultdict

from tests.clusters.cluster import condition_of, is_active, is_ready, name_of, reference
from tests.clusters.workloads import active

PROGRESS_DEADLINE = 600


def reconcile(cluster):
    for workload in cluster.workloads.values():
        if workload.kind in STATUSES:
            generation = workload.object["metadata"]["generation"]
            workload.object["status"] = {"observedGeneration": generation} | STATUSES[workload.kind](cluster, workload)
    by_label = defaultdict(list)
    for pod in cluster.all("Pod"):
        if is_active(pod) and "podIP" in pod["status"]:
            for label in pod["metadata"].get("labels", {}).items():
                by_label[pod["metadata"]["namespace"], label].append(pod)
    for service in cluster.all("Service"):
        if selector := service["spec"].get("selector"):
            pods = by_label[service["metadata"]["namespace"], next(iter(selector.items()))]
            _endpoints(cluster, service, [pod for pod in pods if selector.items() <= pod["metadata"]["labels"].items()])
    for quota in cluster.all("ResourceQuota"):
        hard, used = quota["spec"]["hard"], usage(cluster, quota["metadata"]["namespace"])
        quota["status"] = {"hard": hard, "used": {key: quantity(key, used[key]) for key in hard}}


def usage(cluster, namespace):
    pods = [pod for pod in cluster.all("Pod") if pod["metadata"]["namespace"] == namespace and is_active(pod)]
    return {"pods": len(pods), "requests.memory": sum(map(mebibytes, pods))}


def mebibytes(pod):
    asked = (each["resources"].get("requests", {}).get("memory", "0Mi") for each in pod["spec"]["containers"])
    return sum(int(each[:-2]) * (1024 if each.endswith("Gi") else 1) for each in asked)


def quantity(resource, amount):
    if resource == "pods":
        return str(amount)
    return f"{amount}Mi" if amount % 1024 else f"{amount // 1024}Gi"


def _counts(pods, **more):
    """The API leaves out a count of zero."""
    ready = sum(map(is_ready, pods))
    counts = {"replicas": len(pods), "readyReplicas": ready, "availableReplicas": ready, **more}
    return {key: count for key, count in counts.items() if count}


def _deployment(cluster, workload):
    pods, newest = active(workload), workload.revisions[-1]
    for revision in workload.revisions:
        own = [pod for pod in pods if pod["metadata"]["labels"]["pod-template-hash"] == revision.hash]
        revision.owner["status"] = {"replicas": 0} | _counts(own, fullyLabeledReplicas=len(own))
    ready, updated = sum(map(is_ready, pods)), newest.owner["status"]["replicas"]
    rolling = workload.object["spec"]["strategy"]["type"] == "RollingUpdate"

    def condition(kind, status, age, reason, message):
        return cluster.condition(kind, status, age, reason, message, lastUpdateTime=cluster.ago(age))

    def changes(chosen):
        stamps = (condition_of(pod, "Ready").get("lastTransitionTime") for pod in chosen)
        created = (pod["metadata"]["creationTimestamp"] for pod in chosen)
        return [cluster.age_of(stamp or otherwise) for stamp, otherwise in zip(stamps, created, strict=True)]

    if ready >= workload.replicas - (workload.replicas // 4 if rolling else 0):
        since = min(changes([pod for pod in pods if is_ready(pod)]), default=newest.age)
        available = (True, since, "MinimumReplicasAvailable", "Deployment has minimum availability.")
    else:
        since = max(changes([pod for pod in pods if not is_ready(pod)]), default=cluster.began)
        available = (False, since, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
    name = f'ReplicaSet "{name_of(newest.owner)}"'
    if not workload.is_rolling_out:
        progress = (True, newest.age - 10, "NewReplicaSetAvailable", f"{name} has successfully progressed.")
    elif newest.age > PROGRESS_DEADLINE:
        late = newest.age - PROGRESS_DEADLINE
        progress = (False, late, "ProgressDeadlineExceeded", f"{name} has timed out progressing.")
    else:
        progress = (True, newest.age, "ReplicaSetUpdated", f"{name} is progressing.")
    conditions = [condition("Available", *available), condition("Progressing", *progress)]
    if progress[0]:
        # It has been true since the Deployment was made; only its update time moves.
        conditions[1]["lastTransitionTime"] = workload.object["metadata"]["creationTimestamp"]
    if workload.refusal:
        age, why = workload.refusal
        conditions.append(condition("ReplicaFailure", True, age, "FailedCreate", why))
        newest.owner["status"]["conditions"] = [cluster.condition("ReplicaFailure", True, age, "FailedCreate", why)]
    wanted = sum(each.owner["spec"]["replicas"] for each in workload.revisions)
    return _counts(pods, updatedReplicas=updated, unavailableReplicas=wanted - ready) | {"conditions": conditions}


def _stateful_set(cluster, workload):
    pods, revision = active(workload), f"{workload.name}-{workload.revisions[-1].hash}"
    counts = _counts(pods, currentReplicas=len(pods), updatedReplicas=len(pods))
    return {"replicas": 0, "availableReplicas": 0, **counts, "currentRevision": revision, "updateRevision": revision}


def _daemon_set(cluster, workload):
    total, ready = len(active(workload)), sum(map(is_ready, workload.pods))
    status = dict.fromkeys(("desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled"), total)
    status |= {"numberReady": ready, "numberAvailable": ready, "numberMisscheduled": 0}
    return status | ({"numberUnavailable": total - ready} if ready < total else {})


def _endpoints(cluster, service, pods):
    subset, (port,) = {}, service["spec"]["ports"]
    for pod in pods:
        named = {each["name"]: each["containerPort"] for c in pod["spec"]["containers"] for each in c.get("ports", [])}
        target = port["targetPort"]
        # A number is taken on trust, but a name has to be declared.
        if number := named.get(target) if isinstance(target, str) else target:
            subset["ports"] = [{"name": port["name"], "port": number, "protocol": port["protocol"]}]
            address = {"ip": pod["status"]["podIP"], "nodeName": pod["spec"]["nodeName"], "targetRef": reference(pod)}
            subset.setdefault("addresses" if is_ready(pod) else "notReadyAddresses", []).append(address)
    metadata = service["metadata"]
    age = cluster.age_of(metadata["creationTimestamp"])
    endpoints = cluster.new("Endpoints", metadata["namespace"], metadata["name"], age, metadata.get("labels"))
    if subset:
        endpoints["subsets"] = [subset]
    cluster.objects["Endpoints", metadata["namespace"], metadata["name"]] = endpoints


STATUSES = {"Deployment": _deployment, "StatefulSet": _stateful_set, "DaemonSet": _daemon_set}
