"""One broken node, and the many pods that it takes with it."""

from tests.clusters import kubelet, nodes
from tests.clusters.cluster import is_ready, name_of, set_condition
from tests.clusters.faults.injection import callers_notice, close_node, finding, targets
from tests.clusters.scheduler import schedule
from tests.clusters.workloads import active, create_pod, remove, start_pod

TOLERATED = 300


@finding("node")
def node_unreachable(cluster):
    node, age = _busiest(cluster), cluster.began
    for kind in nodes.WELL:
        message = "Kubelet stopped posting node status."
        nodes.report(cluster, node, kind, "Unknown", age, "NodeStatusUnknown", message, heard=age + 45)
    for effect in ("NoSchedule", "NoExecute"):
        nodes.taint(cluster, node, "node.kubernetes.io/unreachable", age, effect)
    message = f"Node {name_of(node)} status is now: NodeNotReady"
    cluster.event(node, "NodeNotReady", message, age, source="node-controller")
    stranded = [(workload, pod) for workload, pod in nodes.pods_on(cluster, node) if is_ready(pod)]
    for workload, pod in stranded:
        # With no kubelet to say otherwise, its containers still look ready.
        set_condition(pod, cluster.condition("Ready", False, age))
        cluster.warn(pod, "NodeNotReady", "Node is not ready", age, source="node-controller")
        if age > TOLERATED and workload.kind != "DaemonSet":
            _evict_by_taint(cluster, workload, pod, age - TOLERATED)
    for workload in dict.fromkeys(workload for workload, _ in stranded):
        callers_notice(cluster, workload)
    return name_of(node)


@finding("node")
def disk_pressure(cluster):
    why = "ephemeral-storage. Threshold quantity: 10386530459, available: 9183424Ki. "
    return _press(cluster, "Disk", "HasDiskPressure", "kubelet has disk pressure", why)


@finding("node")
def memory_pressure(cluster):
    why = "memory. Threshold quantity: 100Mi, available: 61240Ki. "
    return _press(cluster, "Memory", "HasInsufficientMemory", "kubelet has insufficient memory available", why)


@finding("node")
def node_out_of_addresses(cluster):
    """The node says that it is ready, but no new pod on it gets a network."""
    node, age = _busiest(cluster), cluster.began
    why = 'plugin type="bridge" failed (add): failed to allocate for range 0: no IP addresses available in range set'
    for workload in targets(cluster, 4):
        remove(cluster, workload, active(workload)[:1], age)
        schedule(cluster, pod := create_pod(cluster, workload, age), age, node)
        kubelet.wait(cluster, pod, age, "ContainerCreating")
        error = f'failed to setup network for sandbox "{cluster.digest()}": {why}: 10.244.9.1-10.244.9.254'
        message = f"Failed to create pod sandbox: rpc error: code = Unknown desc = {error}"
        cluster.warn(pod, "FailedCreatePodSandBox", message, age - 1, every=40)
        callers_notice(cluster, workload)
    return name_of(node)


def _busiest(cluster):
    return close_node(cluster, max(cluster.nodes[1:], key=lambda node: len(nodes.pods_on(cluster, node))))


def _evict_by_taint(cluster, workload, pod, age):
    pod["metadata"] |= {"deletionTimestamp": cluster.ago(age - 30), "deletionGracePeriodSeconds": 30}
    message = "Taint manager: deleting due to NoExecute taint"
    set_condition(pod, cluster.condition("DisruptionTarget", True, age, "DeletionByTaintManager", message))
    message = f"Marking for deletion Pod {workload.namespace}/{name_of(pod)}"
    cluster.event(pod, "TaintManagerEviction", message, age, source="taint-eviction-controller")
    # A StatefulSet waits until the old pod is known to be gone.
    if workload.kind == "Deployment":
        _replace(cluster, workload, pod, age)


def _press(cluster, resource, state, message, why):
    node, age = _busiest(cluster), cluster.began
    nodes.report(cluster, node, f"{resource}Pressure", True, age, f"Kubelet{state}", message)
    nodes.taint(cluster, node, f"node.kubernetes.io/{resource.lower()}-pressure", age)
    cluster.event(node, f"Node{state}", f"Node {name_of(node)} status is now: Node{state}", age)
    cluster.warn(node, "EvictionThresholdMet", f"Attempting to reclaim {why.partition('.')[0]}", age, every=40)
    victims = [(each, pod) for each, pod in nodes.pods_on(cluster, node) if each in cluster.apps and is_ready(pod)]
    for number, (workload, pod) in enumerate(victims[:5]):
        kubelet.evict(cluster, pod, age - 8 * number, f"The node was low on resource: {why}")
        _replace(cluster, workload, pod, age - 8 * number)
    return name_of(node)


def _replace(cluster, workload, pod, age):
    (revision,) = (each for each in workload.revisions if each.hash == pod["metadata"]["labels"]["pod-template-hash"])
    start_pod(cluster, workload, age, revision=revision)
