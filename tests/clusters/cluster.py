"""A simulated cluster's state. Every time is an age: the seconds before the snapshot."""

import random
import uuid
from dataclasses import dataclass, field
from datetime import timedelta

MINUTE, HOUR, DAY = 60, 3600, 86400
EVENT_TTL = HOUR
# Kubernetes leaves the vowels out of the names that it makes.
ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
API_VERSIONS = {
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "apps/v1"),
    **dict.fromkeys(("Job", "CronJob"), "batch/v1"),
    **dict.fromkeys(("Ingress", "IngressClass", "NetworkPolicy"), "networking.k8s.io/v1"),
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "StorageClass": "storage.k8s.io/v1",
    "ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
}


@dataclass
class Revision:
    template: dict
    age: float
    hash: str
    # The ReplicaSet of a Deployment; otherwise the workload itself.
    owner: dict


@dataclass(eq=False)
class Workload:
    object: dict
    port: int
    revisions: list = field(default_factory=list)
    pods: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    refusal: tuple | None = None
    is_rolling_out: bool = False

    @property
    def kind(self):
        return self.object["kind"]

    @property
    def name(self):
        return name_of(self.object)

    @property
    def namespace(self):
        return self.object["metadata"]["namespace"]

    @property
    def replicas(self):
        return self.object["spec"]["replicas"]

    @property
    def template(self):
        return self.revisions[-1].template


class Cluster:
    def __init__(self, seed, now):
        self.draw = draw = random.Random(seed)
        self.now = now.replace(microsecond=0)
        self.age = draw.randint(120, 400) * DAY
        self.namespace = draw.choice(["shop", "prod", "commerce", "platform", "default"])
        self.label = draw.choice(["app", "app.kubernetes.io/name"])
        self.registry = draw.choice(["registry.example.com/acme", "images.example.net:5000/apps"])
        self.manager = draw.choice(["helm", "kubectl-client-side-apply", "argocd-controller"])
        self.managed_fields = draw.random() < 0.5
        self.logs_name_pods = draw.random() < 0.5
        # When a fault began, and how a bad template arrived. A healthy cluster uses neither.
        self.began = draw.randint(MINUTE, 20 * MINUTE)
        self.delivery = draw.choice(["rollout", "rollout", "fresh", "recreate"])
        self.sparse = False
        self.objects, self.workloads, self.apps, self.nodes = {}, {}, [], []
        self.events, self.lines, self.warts = {}, [], []
        self.database = self.cache = self.dns = self.cron_job = None
        self.serial = 0

    def time(self, age):
        return self.now - timedelta(seconds=max(age, 0))

    def ago(self, age):
        return f"{self.time(age):%Y-%m-%dT%H:%M:%SZ}"

    def age_of(self, stamp):
        return (self.now - self.now.fromisoformat(stamp)).total_seconds()

    def suffix(self, length):
        return "".join(self.draw.choices(ALPHABET, k=length))

    def digest(self):
        return f"{self.draw.getrandbits(256):064x}"

    def address(self, prefix):
        self.serial += 1
        return f"{prefix}.{self.serial // 250}.{self.serial % 250 + 2}"

    def new(self, kind, namespace, name, age, labels=None, owner=None, **fields):
        metadata = {
            "name": name,
            "uid": str(uuid.UUID(int=self.draw.getrandbits(128), version=4)),
            "resourceVersion": str(int(self.age - age) + 1000),
            "creationTimestamp": self.ago(age),
        }
        if namespace:
            metadata["namespace"] = namespace
        if labels:
            metadata["labels"] = dict(labels)
        if owner:
            keys = {key: value for key, value in reference(owner).items() if key != "namespace"}
            metadata["ownerReferences"] = [{**keys, "controller": True, "blockOwnerDeletion": True}]
        return {"apiVersion": API_VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata, **fields}

    def add(self, kind, namespace, name, age, labels=None, owner=None, **fields):
        made = self.objects[kind, namespace, name] = self.new(kind, namespace, name, age, labels, owner, **fields)
        self.written(made, age, "kube-controller-manager" if owner else self.manager)
        return made

    def get(self, kind, name, namespace=None):
        return self.objects.get((kind, namespace or self.namespace, name))

    def all(self, kind):
        return [each for key, each in self.objects.items() if key[0] == kind]

    def delete(self, item):
        del self.objects[item["kind"], item["metadata"].get("namespace"), name_of(item)]

    def written(self, item, age, manager="kubectl-edit"):
        """Only managedFields say when an object was last edited."""
        if not self.managed_fields:
            return
        part = next((key for key in ("spec", "data") if key in item), None)
        owned = {f"f:{part}": {f"f:{key}": {} for key in item[part]}} if part else {"f:metadata": {}}
        entry = {"manager": manager, "operation": "Update", "apiVersion": item["apiVersion"], "time": self.ago(age)}
        others = [each for each in item["metadata"].get("managedFields", []) if each["manager"] != manager]
        item["metadata"]["managedFields"] = [*others, {**entry, "fieldsType": "FieldsV1", "fieldsV1": owned}]

    def condition(self, kind, status, age, reason=None, message=None, **more):
        fields = {"type": kind, "status": str(status), "lastTransitionTime": self.ago(age)}
        return fields | {key: value for key, value in {"reason": reason, "message": message, **more}.items() if value}

    def event(self, about, reason, message, first, last=None, count=1, source="kubelet", kind="Normal", path=None):
        last = first if last is None else min(first, last)
        if last > EVENT_TTL:
            return
        self.events.setdefault(about["metadata"]["uid"], []).append(
            self.new(
                "Event",
                about["metadata"].get("namespace", "default"),
                f"{name_of(about)}.{self.digest()[:16]}",
                first,
                involvedObject=reference(about) | ({"fieldPath": path} if path else {}),
                reason=reason,
                message=message,
                type=kind,
                count=count,
                firstTimestamp=self.ago(first),
                lastTimestamp=self.ago(last),
                eventTime=None,
                source={"component": source},
                reportingComponent=source,
            )
        )

    def warn(self, about, reason, message, first, every=None, **more):
        """With `every`, it has been repeated ever since."""
        if every:
            more |= {"last": first % every, "count": int(first // every) + 1}
        self.event(about, reason, message, first, kind="Warning", **more)

    def log(self, workload, pod, age, message):
        component = name_of(pod) if self.logs_name_pods else workload.name
        self.lines.append({"time": self.time(age), "component": component, "message": message})


def name_of(item):
    return item["metadata"]["name"]


def reference(item):
    names = {key: item["metadata"][key] for key in ("namespace", "name", "uid") if key in item["metadata"]}
    return {"apiVersion": item["apiVersion"], "kind": item["kind"], **names}


def set_condition(item, condition):
    conditions = {each["type"]: each for each in item["status"].get("conditions", [])}
    item["status"]["conditions"] = list((conditions | {condition["type"]: condition}).values())


def condition_of(item, kind):
    return next((each for each in item["status"].get("conditions", []) if each["type"] == kind), {})


def is_ready(item):
    return condition_of(item, "Ready").get("status") == "True"


def is_active(pod):
    return pod["status"]["phase"] in ("Pending", "Running") and "deletionTimestamp" not in pod["metadata"]


def main(item):
    """The first container of a pod or a template."""
    return item["spec"]["containers"][0]
