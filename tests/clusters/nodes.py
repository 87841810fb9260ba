"""Nodes, their conditions and their taints."""

from tests.clusters.cluster import DAY, name_of, set_condition

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
HOSTNAME = "kubernetes.io/hostname"
WELL = {
    "MemoryPressure": (False, "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
    "DiskPressure": (False, "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
    "PIDPressure": (False, "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
    "Ready": (True, "KubeletReady", "kubelet is posting ready status"),
}


def add_nodes(cluster, count):
    """The first is the control plane."""
    pattern = cluster.draw.choice(["worker-{}", "ip-10-0-{}-17.ec2.internal", "pool-a-" + cluster.suffix(4) + "-{}"])
    for number in range(count):
        name = pattern.format(number) if number else "control-plane-1"
        labels = {HOSTNAME: name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
        room = {"cpu": "16", "memory": "65838080Ki", "pods": "110", "ephemeral-storage": "101430960Ki"}
        status = {
            "capacity": room,
            "allocatable": room | {"cpu": "15890m", "memory": "64735680Ki", "ephemeral-storage": "93478772582"},
            "addresses": [
                {"type": "InternalIP", "address": f"10.0.{number}.17"},
                {"type": "Hostname", "address": name},
            ],
            "nodeInfo": {"kubeletVersion": "v1.31.4", "containerRuntimeVersion": "containerd://1.7.24"},
        }
        node = cluster.add("Node", None, name, cluster.age, labels, spec={}, status=status)
        booted = cluster.draw.randint(95 * DAY, 110 * DAY)
        for kind, (value, reason, message) in WELL.items():
            report(cluster, node, kind, value, booted, reason, message)
        cluster.nodes.append(node)
    cluster.nodes[0]["metadata"]["labels"][CONTROL_PLANE] = ""
    cluster.nodes[0]["spec"]["taints"] = [{"key": CONTROL_PLANE, "effect": "NoSchedule"}]


def report(cluster, node, kind, value, age, reason, message, heard=20):
    set_condition(node, cluster.condition(kind, value, age, reason, message, lastHeartbeatTime=cluster.ago(heard)))


def taint(cluster, node, key, age, effect="NoSchedule", value=None):
    made = {"key": key, "effect": effect} | ({"value": value} if value else {})
    # Only the node controller dates its taints.
    if key.startswith("node.kubernetes.io/"):
        made["timeAdded"] = cluster.ago(age)
    node["spec"].setdefault("taints", []).append(made)
    cluster.written(node, age, "kube-controller-manager" if "timeAdded" in made else "kubectl-taint")


def cordon(cluster, node, age):
    node["spec"]["unschedulable"] = True
    taint(cluster, node, "node.kubernetes.io/unschedulable", age)
    cluster.event(node, "NodeNotSchedulable", f"Node {name_of(node)} status is now: NodeNotSchedulable", age)


def pods_on(cluster, node):
    name = name_of(node)
    return [
        (workload, pod)
        for workload in cluster.workloads.values()
        for pod in workload.pods
        if pod["spec"].get("nodeName") == name and pod["status"]["phase"] == "Running"
    ]
