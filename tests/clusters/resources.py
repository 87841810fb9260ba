"""The objects around a workload: namespaces, Services, Secrets, claims, policies and autoscalers."""

import base64

from tests.clusters.cluster import DAY, name_of

STORAGE_CLASS = "standard"
DRIVER = "disk.csi.example.com"


def add_namespace(cluster, name):
    if cluster.get("ServiceAccount", "default", name):
        return
    labels = {"kubernetes.io/metadata.name": name}
    cluster.add("Namespace", None, name, cluster.age, labels, spec={}, status={"phase": "Active"})
    cluster.add("ServiceAccount", name, "default", cluster.age)
    cluster.add("ConfigMap", name, "kube-root-ca.crt", cluster.age, data={"ca.crt": "a certificate"})


def add_secret(cluster, name, age, keys, kind="Opaque"):
    data = {key: base64.b64encode(cluster.suffix(12).encode()).decode() for key in keys}
    return cluster.add("Secret", cluster.namespace, name, age, type=kind, data=data)


def add_service(cluster, namespace, name, age, selector, port, target, headless=False, protocol="TCP"):
    spec = {
        "type": "ClusterIP",
        "clusterIP": "None" if headless else cluster.address("10.96"),
        "selector": dict(selector),
        "ports": [{"name": "main", "port": port, "targetPort": target, "protocol": protocol}],
    }
    return cluster.add("Service", namespace, name, age, selector, spec=spec, status={"loadBalancer": {}})


def expose(cluster, workload, port=None, name=None, **more):
    age, selector = workload.revisions[0].age, workload.template["metadata"]["labels"]
    target = cluster.draw.choice([workload.port, "main"])
    name = name or workload.name
    return add_service(cluster, workload.namespace, name, age, selector, port or workload.port, target, **more)


def service_port(cluster, workload):
    return cluster.get("Service", workload.name)["spec"]["ports"][0]


def add_claim(cluster, name, age, storage_class=STORAGE_CLASS, bound=True):
    size = {"storage": "20Gi"}
    shared = {"accessModes": ["ReadWriteOnce"], "storageClassName": storage_class, "volumeMode": "Filesystem"}
    spec = {**shared, "resources": {"requests": size}}
    claim = cluster.add("PersistentVolumeClaim", cluster.namespace, name, age, spec=spec, status={"phase": "Pending"})
    if bound:
        volume = spec["volumeName"] = f"pvc-{claim['metadata']['uid']}"
        claim["status"] = {"phase": "Bound", "capacity": size, "accessModes": ["ReadWriteOnce"]}
        source = {
            "capacity": size,
            "claimRef": {"kind": "PersistentVolumeClaim", "namespace": cluster.namespace, "name": name_of(claim)},
            "csi": {"driver": DRIVER, "volumeHandle": f"vol-{cluster.digest()[:17]}"},
        }
        cluster.add("PersistentVolume", None, volume, age, spec=shared | source, status={"phase": "Bound"})
    return claim


def selector_of(workload):
    return {"matchLabels": dict(workload.template["metadata"]["labels"])}


def add_policy(cluster, name, workload, age, direction, rules):
    spec = {"podSelector": selector_of(workload), "policyTypes": [direction]}
    if rules:
        spec[direction.lower()] = rules
    return cluster.add("NetworkPolicy", cluster.namespace, name, age, spec=spec)


def add_autoscaler(cluster, workload, utilization=45):
    age, replicas = 30 * DAY, workload.replicas
    target = {"type": "Utilization", "averageUtilization": 70}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": workload.name},
        "minReplicas": replicas,
        "maxReplicas": replicas * 3,
        "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": target}}],
    }
    found = "the HPA was able to successfully calculate a replica count from cpu resource utilization"
    within = "the desired count is within the acceptable range"
    current = {"averageUtilization": utilization, "averageValue": f"{utilization}m"}
    status = {
        "currentReplicas": replicas,
        "desiredReplicas": replicas,
        "currentMetrics": [{"type": "Resource", "resource": {"name": "cpu", "current": current}}],
        "conditions": [
            cluster.condition("AbleToScale", True, age, "ReadyForNewScale", "recommended size matches current size"),
            cluster.condition("ScalingActive", True, age, "ValidMetricFound", f"{found} (percentage of request)"),
            cluster.condition("ScalingLimited", False, age, "DesiredWithinRange", within),
        ],
    }
    return cluster.add("HorizontalPodAutoscaler", cluster.namespace, workload.name, age, spec=spec, status=status)
