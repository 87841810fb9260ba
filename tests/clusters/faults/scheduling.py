"""Pods that no node will take."""

from tests.clusters.cluster import DAY, HOUR, main, name_of
from tests.clusters.faults.injection import callers_notice, close_node, finding, release, target, targets
from tests.clusters.nodes import HOSTNAME, cordon, taint
from tests.clusters.resources import selector_of
from tests.clusters.scheduler import reject
from tests.clusters.workloads import active, clone, create_pod, fill, remove, roll_out, scale, start_pod


@finding("scheduling", "resources")
def request_too_large(cluster):
    resource, amount = cluster.draw.choice([("cpu", "32"), ("memory", "128Gi"), ("nvidia.com/gpu", "1")])
    workload, template = target(cluster)
    for amounts in main(template)["resources"].values():
        amounts[resource] = amount
    for pod in release(cluster, workload, template, bind=False):
        reject(cluster, pod, cluster.began, f"Insufficient {resource}")
    return workload.name


@finding("scheduling")
def selector_fits_no_node(cluster):
    workload, template = target(cluster)
    template["spec"]["nodeSelector"] = {"disktype": "nvme"}
    release(cluster, workload, template)
    return workload.name


@finding("scheduling")
def anti_affinity_exhausted(cluster):
    workload, template = target(cluster)
    term = {"labelSelector": selector_of(workload), "topologyKey": HOSTNAME}
    template["spec"]["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    remove(cluster, workload, roll_out(cluster, workload, template, 2 * HOUR), DAY)
    scale(cluster, workload, len(cluster.nodes) + 1, cluster.began)
    for number, node in enumerate(cluster.nodes[1:]):
        start_pod(cluster, workload, cluster.began if number else 2 * HOUR, node)
    for _ in range(2):
        pod = create_pod(cluster, workload, cluster.began)
        reject(cluster, pod, cluster.began, "node(s) didn't match pod anti-affinity rules")
    return workload.name


@finding("scheduling", "reference")
def unknown_scheduler(cluster):
    """Nothing ever looks at the pod, so it has no condition and no Event."""
    workload, template = target(cluster)
    template["spec"]["schedulerName"] = "batch-scheduler"
    release(cluster, workload, template, bind=False)
    return workload.name


@finding("node", "scheduling")
def pool_tainted(cluster):
    node, workloads = _pin(cluster)
    taint(cluster, node, "maintenance", cluster.began + 5, value="true")
    return _replace(cluster, node, workloads)


@finding("node", "scheduling")
def pool_cordoned(cluster):
    node, workloads = _pin(cluster)
    cordon(cluster, node, cluster.began + 5)
    return _replace(cluster, node, workloads)


def _pin(cluster):
    """Several workloads have long run in a pool of one node."""
    node, workloads = close_node(cluster, cluster.draw.choice(cluster.nodes[1:])), targets(cluster, 3)
    node["metadata"]["labels"]["pool"] = "secure"
    for workload in workloads:
        template = clone(workload.template)
        template["spec"]["nodeSelector"] = {"pool": "secure"}
        roll_out(cluster, workload, template, workload.revisions[-1].age - 600)
    return node, workloads


def _replace(cluster, node, workloads):
    for workload in workloads:
        remove(cluster, workload, active(workload), cluster.began)
        fill(cluster, workload, cluster.began)
    for workload in workloads:
        callers_notice(cluster, workload)
    return name_of(node)
