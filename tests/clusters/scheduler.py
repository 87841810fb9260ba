"""Binds a pod, or says why not in the scheduler's words."""

from collections import Counter

from tests.clusters.cluster import MINUTE, name_of, set_condition

NO_MATCH = "node(s) didn't match Pod's node affinity/selector"


def objection(pod, node):
    """The first filter that the node fails, in the scheduler's order."""
    if node["spec"].get("unschedulable"):
        return "node(s) were unschedulable"
    tolerated = {(each.get("key"), each.get("effect")) for each in pod["spec"]["tolerations"]}
    for taint in node["spec"].get("taints", []):
        if (taint["key"], taint["effect"]) not in tolerated:
            return f"node(s) had untolerated taint {{{taint['key']}: {taint.get('value', '')}}}"
    if not pod["spec"].get("nodeSelector", {}).items() <= node["metadata"]["labels"].items():
        return NO_MATCH
    return None


def schedule(cluster, pod, age, node=None):
    """Returns whether it was bound."""
    if node is None:
        first = cluster.draw.randrange(len(cluster.nodes))
        nodes = cluster.nodes[first:] + cluster.nodes[:first]
        node = next((each for each in nodes if not objection(pod, each)), None)
    if node is None:
        reject(cluster, pod, age)
        return False
    pod["spec"]["nodeName"] = name_of(node)
    pod["status"] |= {"hostIP": node["status"]["addresses"][0]["address"], "startTime": cluster.ago(age)}
    set_condition(pod, cluster.condition("PodScheduled", True, age))
    message = f"Successfully assigned {pod['metadata']['namespace']}/{name_of(pod)} to {name_of(node)}"
    cluster.event(pod, "Scheduled", message, age, source="default-scheduler")
    return True


def reject(cluster, pod, age, otherwise=None):
    """`otherwise` is what is wrong with the nodes that pass the first filters."""
    reasons = Counter(objection(pod, node) or otherwise for node in cluster.nodes)
    preemption = Counter(
        "No preemption victims found for incoming pod"
        if reason == otherwise
        else "Preemption is not helpful for scheduling"
        for reason in reasons.elements()
    )
    unschedulable(cluster, pod, age, _listed(reasons), _listed(preemption))


def unschedulable(cluster, pod, age, why, preemption=None):
    total = len(cluster.nodes)
    preemption = preemption or f"{total} Preemption is not helpful for scheduling"
    message = f"0/{total} nodes are available: {why}. preemption: 0/{total} nodes are available: {preemption}."
    set_condition(pod, cluster.condition("PodScheduled", False, age, "Unschedulable", message))
    cluster.warn(pod, "FailedScheduling", message, age, every=5 * MINUTE, source="default-scheduler")


def _listed(counts):
    return ", ".join(sorted(f"{count} {reason}" for reason, count in counts.items()))
