"""Nodes that are down or short of something, and those whose pods cannot reach Services."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from observability_assets.detection.signal import Family
from observability_assets.kubernetes.cluster import Cluster
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding, kubectl, latest, quoted, some
from observability_assets.kubernetes.logs import Line
from observability_assets.kubernetes.thresholds import CERTAIN, FAINT, LATELY, LIKELY, POSSIBLE, SCALE_UP, START_UP
from observability_assets.kubernetes.versions import Ref
from resources.sources.kubernetes.objects import Node, Service

_PRESSURES = {"MemoryPressure": Family.MEMORY, "DiskPressure": Family.DISK, "PIDPressure": Family.LIVENESS}
# Those of node-problem-detector.
_PROBLEM = re.compile(r"Deadlock|Read[oO]nly|Problem|Unhealthy|^Frequent|^Corrupt")
_RUNTIME_TROUBLE = ("ContainerGCFailed", "ImageGCFailed", "FreeDiskSpaceFailed", "SystemOOM", "KubeletSetupFailed")
_LEAVING = re.compile(r"ToBeDeletedByClusterAutoscaler|karpenter\.sh/disrupt")
_IP_ADDRESS = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}(?=:\d)")


def is_control_plane(node: Node) -> bool:
    roles = [*node.labels, *(each.key for each in node.taints), f"/{node.labels.get('kubernetes.io/role')}"]
    return any(role.endswith(("/control-plane", "/master")) for role in roles)


def on_node(
    name: str, summary: str, severity: float, since: datetime | None, family: Family = Family.LIVENESS
) -> Finding:
    ref = Ref("Node", "", name)
    steps = kubectl("describe", ref), kubectl("drain", ref, "--ignore-daemonsets")
    return Finding("node", ref, summary, severity, since, steps, family)


def outage(cluster: Cluster, node: Node) -> Finding | None:
    """If nothing can run on it."""
    ready = node.condition("Ready")
    if ready and ready.status != "True":
        shown, family = ready, Family.LIVENESS
    elif cut_off := node.condition("NetworkUnavailable", "True"):
        shown, family = cut_off, Family.NETWORK
    else:
        return None
    summary = f"Node {node.name} has {shown.type}={shown.status}: {quoted(shown.message or shown.reason)}"
    has_pods = any(cluster.workload_of(pod).kind != "DaemonSet" for pod in cluster.pods_on(node.name))
    is_joining = cluster.is_within(node.created, SCALE_UP) and shown.status != "Unknown"
    is_expected = node.deleted or node.unschedulable or is_joining or any(_LEAVING.match(t.key) for t in node.taints)
    severity = CERTAIN if has_pods else FAINT if is_expected else POSSIBLE
    return on_node(node.name, summary, severity, shown.last_transition_time, family)


def pressure(node: Node) -> Finding | None:
    for shown in (each for each in node.conditions if each.status == "True"):
        if shown.type in _PRESSURES or _PROBLEM.search(shown.type):
            summary = f"Node {node.name} has {shown.type}=True: {quoted(shown.message or shown.reason)}"
            severity = LIKELY if shown.type in _PRESSURES else POSSIBLE
            family = _PRESSURES.get(shown.type, Family.LIVENESS)
            return on_node(node.name, summary, severity, shown.last_transition_time, family)
    return None


def unhealthy(context: RuleContext) -> Iterator[Finding]:
    cluster = context.cluster
    for node in cluster.all(Node):
        if found := outage(cluster, node) or pressure(node):
            yield found
        for event in cluster.events(node, *_RUNTIME_TROUBLE)[:1]:
            if cluster.is_within(event.last, START_UP):
                severity = POSSIBLE if ".sock" in event.message else FAINT
                yield on_node(node.name, f"Node {node.name}: {quoted(event)}", severity, event.first)


def cut_off_from_services(context: RuleContext) -> Iterator[Finding]:
    """Each node's proxy turns a Service's address into a pod's. Where it has stopped, healthy Services seem down."""
    cluster, by_node = context.cluster, defaultdict[str, list[tuple[Service, Line]]](list)
    services = {each.address: each for each in cluster.all(Service)}
    for workload in cluster.workloads.values():
        lines = [line for line in context.logs.of(workload.ref) if cluster.is_within(line.time, LATELY)]
        for line, address in ((one, each) for one in lines for each in _IP_ADDRESS.findall(one.text)):
            if (service := services.get(address)) and _was_serving(cluster, service, line):
                for pod in workload.pods:
                    by_node[pod.spec.node_name].append((service, line))
    for node, failures in by_node.items() if len(by_node) == 1 and len(cluster.all(Node)) > 1 else ():
        names, line = {service.name for service, _ in failures}, failures[0][1]
        if len(names) > 1 or len({each.workload for _, each in failures}) > 1:
            summary = f"Only pods on {node} fail to reach {some(names)}, whose pods are ready: {line.quote}"
            found = on_node(node, summary, POSSIBLE, min(each.time for _, each in failures), Family.NETWORK)
            yield replace(found, affected=frozenset(each.workload for _, each in failures))


def _was_serving(cluster: Cluster, service: Service, line: Line) -> bool:
    pods = cluster.selected(service)
    starts = (status.running.started_at for pod in pods for status in pod.statuses if status.running)
    started = latest(*starts, cluster.changed(service), service.created)
    is_settled = started is not None and started + START_UP / 2 < line.time
    return bool(pods) and all(pod.is_ready for pod in pods) and is_settled
