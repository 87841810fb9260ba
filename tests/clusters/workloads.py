"""Creates, scales and rolls out workloads, as their controllers do."""

import json
import math

from tests.clusters import kubelet
from tests.clusters.cluster import Revision, Workload, is_active, name_of
from tests.clusters.scheduler import schedule

REVISION = "deployment.kubernetes.io/revision"
DEFAULT_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for key in ("not-ready", "unreachable")
]


def clone(item):
    # Several times faster than deepcopy.
    return json.loads(json.dumps(item))


def template_of(labels, name, image, port=None, **spec):
    container = {
        "name": name,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"cpu": "1", "memory": "512Mi"}},
    }
    if port:
        container["ports"] = [{"name": "main", "containerPort": port, "protocol": "TCP"}]
    defaults = {"restartPolicy": "Always", "dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler"}
    return {"metadata": {"labels": labels}, "spec": {"containers": [container], **defaults, **spec}}


def declare(cluster, kind, namespace, name, template, age, replicas=None, port=None):
    """A workload with no pods yet."""
    labels = template["metadata"]["labels"]
    spec = {"selector": {"matchLabels": dict(labels)}, "template": template, "revisionHistoryLimit": 10}
    if replicas is not None:
        spec["replicas"] = replicas
    if kind == "Deployment":
        strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}}
        spec |= {"strategy": strategy, "progressDeadlineSeconds": 600}
    workload = Workload(cluster.add(kind, namespace, name, age, labels, spec=spec, status={}), port)
    cluster.workloads[namespace, name] = workload
    revise(cluster, workload, template, age)
    return workload


def deploy(cluster, namespace, name, template, age, replicas, port=None):
    workload = declare(cluster, "Deployment", namespace, name, template, age, replicas, port)
    fill(cluster, workload, age)
    return workload


def revise(cluster, workload, template, age):
    digest, owner = cluster.suffix(10), workload.object
    if workload.kind == "Deployment":
        stamped = clone(template)
        stamped["metadata"]["labels"]["pod-template-hash"] = digest
        labels = stamped["metadata"]["labels"]
        spec = {"replicas": 0, "selector": {"matchLabels": dict(labels)}, "template": stamped}
        name = f"{workload.name}-{digest}"
        owner = cluster.add("ReplicaSet", workload.namespace, name, age, labels, owner, spec=spec, status={})
        for each in (owner, workload.object):
            each["metadata"]["annotations"] = {REVISION: str(len(workload.revisions) + 1)}
    workload.revisions.append(Revision(template, age, digest, owner))
    workload.object["spec"]["template"] = template
    _edited(cluster, workload, age, cluster.manager)


def create_pod(cluster, workload, age, revision=None):
    revision = revision or workload.revisions[-1]
    template, owner = clone(revision.template), revision.owner
    labels, spec = template["metadata"]["labels"], template["spec"]
    name = f"{name_of(owner)}-{cluster.suffix(5)}"
    if workload.kind == "Deployment":
        labels["pod-template-hash"] = revision.hash
    elif workload.kind != "Job":
        labels["controller-revision-hash"] = f"{workload.name}-{revision.hash}"
    if workload.kind == "StatefulSet":
        name = labels["statefulset.kubernetes.io/pod-name"] = f"{workload.name}-{len(workload.pods)}"
        spec |= {"hostname": name, "subdomain": workload.name}
        spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": f"data-{name}"}}]
    spec.setdefault("serviceAccountName", "default")
    spec["tolerations"] = [*spec.get("tolerations", []), *DEFAULT_TOLERATIONS]
    _mount_token(cluster, spec)
    status = {"phase": "Pending", "qosClass": "Burstable"}
    pod = cluster.add("Pod", workload.namespace, name, age, labels, owner, spec=spec, status=status)
    pod["metadata"]["generateName"] = f"{name_of(owner)}-"
    workload.pods.append(pod)
    cluster.event(owner, "SuccessfulCreate", f"Created pod: {name}", age, source=f"{owner['kind'].lower()}-controller")
    return pod


def start_pod(cluster, workload, age, node=None, revision=None):
    pod = create_pod(cluster, workload, age, revision)
    if schedule(cluster, pod, age, node):
        kubelet.run(cluster, pod, age)
    return pod


def fill(cluster, workload, age):
    """Start pods of the newest revision until there are enough."""
    _resize(cluster, workload, workload.revisions[-1], workload.replicas, age)
    return [start_pod(cluster, workload, age) for _ in range(workload.replicas - len(active(workload)))]


def active(workload):
    return [pod for pod in workload.pods if is_active(pod)]


def remove(cluster, workload, pods, age):
    for pod in list(pods):
        workload.pods.remove(pod)
        cluster.delete(pod)
        cluster.event(pod, "Killing", f"Stopping container {pod['spec']['containers'][0]['name']}", age)


def scale(cluster, workload, replicas, age):
    """It removes pods, and leaves it to the caller to create any."""
    workload.object["spec"]["replicas"] = replicas
    _edited(cluster, workload, age, "kubectl")
    _resize(cluster, workload, workload.revisions[-1], replicas, age)
    remove(cluster, workload, active(workload)[replicas:], age)


def begin_rollout(cluster, workload, template, age, delivery="rollout"):
    """Returns how many new pods are wanted before any of them is ready."""
    old, wanted = workload.revisions[-1], workload.replicas
    workload.is_rolling_out = True
    if delivery == "fresh":
        for each in (*workload.pods, *(revision.owner for revision in workload.revisions)):
            cluster.delete(each)
        workload.pods, workload.revisions = [], []
        workload.object["metadata"] |= {"creationTimestamp": cluster.ago(age), "generation": 0}
    else:
        kept = wanted - wanted // 4 if delivery == "rollout" else 0
        if delivery == "recreate":
            workload.object["spec"]["strategy"] = {"type": "Recreate"}
        else:
            wanted = math.ceil(wanted / 4) + wanted // 4
        _resize(cluster, workload, old, kept, age)
        remove(cluster, workload, active(workload)[kept:], age)
    revise(cluster, workload, template, age)
    _resize(cluster, workload, workload.revisions[-1], wanted, age)
    return wanted


def roll_out(cluster, workload, template, age):
    """To the end."""
    _resize(cluster, workload, workload.revisions[-1], 0, age - kubelet.START_UP)
    remove(cluster, workload, active(workload), age - kubelet.START_UP)
    revise(cluster, workload, template, age)
    return fill(cluster, workload, age)


def refuse(cluster, workload, age, why):
    """Admission turns its pods away. The controller's retries slow down exponentially."""
    owner = workload.revisions[-1].owner
    workload.refusal = (age, why)
    last = age - 0.005 * 2 ** int(math.log2(age / 0.005))
    source = "replicaset-controller"
    cluster.warn(owner, "FailedCreate", f"Error creating: {why}", age, last=last, count=14, source=source)


def _resize(cluster, workload, revision, replicas, age):
    before = revision.owner["spec"]["replicas"]
    if workload.kind == "Deployment" and before != replicas:
        revision.owner["spec"]["replicas"] = replicas
        cluster.written(revision.owner, age, "kube-controller-manager")
        way = "up" if replicas > before else "down"
        message = f"Scaled {way} replica set {name_of(revision.owner)} to {replicas}"
        message += f" from {before}" if before else ""
        cluster.event(workload.object, "ScalingReplicaSet", message, age, source="deployment-controller")


def _edited(cluster, workload, age, manager):
    metadata = workload.object["metadata"]
    metadata["generation"] = metadata.get("generation", 0) + 1
    cluster.written(workload.object, age, manager)


def _mount_token(cluster, spec):
    name = f"kube-api-access-{cluster.suffix(5)}"
    sources = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    ]
    spec.setdefault("volumes", []).append({"name": name, "projected": {"sources": sources}})
    for container in spec["containers"]:
        mount = {"name": name, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": True}
        container.setdefault("volumeMounts", []).append(mount)
