"""Finds where in its life each troubled pod is stuck, and asks the rule for that step."""

from collections.abc import Iterator
from dataclasses import replace

from observability_assets.detection.signal import Family
from observability_assets.kubernetes.cluster import Cluster, Workload
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding, SharedCause, kubectl, latest, quoted
from observability_assets.kubernetes.references import broken_references
from observability_assets.kubernetes.rules import admission, containers, nodes, scheduling, start_up
from observability_assets.kubernetes.thresholds import CERTAIN, FAINT, LATELY, LIKELY, POSSIBLE
from observability_assets.kubernetes.versions import Ref, ref_of
from resources.sources.kubernetes.objects import Node, Pod

# Replicas mostly fail alike, so only this many of a workload are looked into.
MAX_PODS = 10


def troubled(context: RuleContext) -> Iterator[Finding]:
    cluster = context.cluster
    down = {node.name: found for node in cluster.all(Node) if (found := nodes.outage(cluster, node))}
    for workload in cluster.workloads.values():
        # A node that has stopped reporting leaves its pods' statuses as they were.
        for pod in {pod.spec.node_name: pod for pod in workload.pods if pod.spec.node_name in down}.values():
            cause = down[pod.spec.node_name]
            summary = f"Pod {pod.name} is on {pod.spec.node_name}, which is not ready"
            yield Finding("node", workload.ref, summary, cause.severity, cause.since, upward=(SharedCause(cause, 1),))
        suspects = [pod for pod in workload.pods if pod.spec.node_name not in down and _is_suspect(cluster, pod)]
        for pod in sorted(suspects, key=lambda each: each.is_ready)[:MAX_PODS]:
            if found := _trouble(context, workload, pod):
                yield found


def evicted(context: RuleContext) -> Iterator[Finding]:
    """The kubelet ends a pod that is over its own limit for storage, or when the node runs short."""
    cluster = context.cluster
    for workload in cluster.workloads.values():
        for pod in (each for each in workload.all_pods if each.phase == "Failed" and each.reason == "Evicted"):
            told = (each.last for each in cluster.events(pod, "Evicted"))
            when = latest(*told, *(each.last_transition_time for each in pod.conditions), pod.created)
            if not cluster.is_within(when, LATELY):
                continue
            summary, family = f"Pod {pod.name} was evicted: {quoted(pod.message)}", Family.DISK
            family = Family.MEMORY if "memory" in pod.message.lower() else family
            found = Finding("resources", workload.ref, summary, LIKELY, when, (kubectl("edit", workload.ref),), family)
            node = cluster.get(Node, Ref("Node", "", pod.spec.node_name))
            if "node" in pod.message.lower():
                short = node and nodes.pressure(node)
                shared = SharedCause(
                    short or nodes.on_node(pod.spec.node_name, summary, LIKELY, None, family), 1 if short else 2
                )
                found = replace(found, severity=POSSIBLE, upward=(shared,))
            yield found


def _is_suspect(cluster: Cluster, pod: Pod) -> bool:
    """A manifest that was never applied has no status."""
    has_restarted = any(each.last_exit for each in pod.statuses)
    return bool(pod.phase) and (not pod.is_ready or has_restarted or bool(cluster.events(pod, "Unhealthy")))


def _trouble(context: RuleContext, workload: Workload, pod: Pod) -> Finding | None:
    cluster = context.cluster
    if not pod.spec.node_name and pod.phase == "Pending" and not (pod.statuses or pod.init_statuses):
        found = scheduling.unscheduled(cluster, workload, pod)
        return _naming_nothing(cluster, workload, pod, found, "PersistentVolumeClaim") or found
    blocked = start_up.not_started(cluster, workload, pod)
    if blocked and blocked.kind != "reference":
        return blocked
    if not blocked and (failing := containers.failing(context, workload, pod)):
        return failing
    if pod.phase != "Pending" and not blocked:
        return None
    found = blocked or start_up.stalled(cluster, workload, pod)
    return _naming_nothing(cluster, workload, pod, found, "Secret", "ConfigMap") or found


def _naming_nothing(cluster: Cluster, workload: Workload, pod: Pod, found: Finding, *kinds: str) -> Finding | None:
    for reference, wrong in broken_references(cluster, pod.spec, pod.namespace, found.summary):
        if (target := reference.target).kind in kinds:
            said = f" {found.summary.partition(': ')[2]}" if found.severity > FAINT else ""
            steps = kubectl("get", target._replace(name="")), kubectl("edit", workload.ref)
            quota = admission.keeping_out(cluster, target) if target not in cluster.versions else None
            summary, upward = f"In {ref_of(pod)}, {wrong}.{said}", (quota,) if quota else ()
            return Finding("reference", workload.ref, summary, CERTAIN, found.since, steps, upward=upward)
    return None
