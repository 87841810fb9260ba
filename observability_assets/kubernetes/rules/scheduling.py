"""Why a pod has no node. The scheduler's message counts the nodes that it turned down, and this names them."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from observability_assets.kubernetes.cluster import Cluster, Workload
from observability_assets.kubernetes.finding import Finding, SharedCause, earliest, kubectl, latest, quoted, some
from observability_assets.kubernetes.matching import amount, as_text, may_choose, request, untolerated
from observability_assets.kubernetes.rules import nodes, volumes
from observability_assets.kubernetes.thresholds import CERTAIN, FAINT, LIKELY, PROMPTLY, RECENT, SCALE_UP
from observability_assets.kubernetes.versions import Ref, ref_of
from resources.sources.kubernetes.objects import Node, Pod, PodSpec

_ABOUT_VOLUMES = re.compile(r"(?i)volume|ReadWriteOncePod")
_INSUFFICIENT = re.compile(r"Insufficient ([\w./-]*\w)")
_CORDON = "node.kubernetes.io/unschedulable"
# The share of all that is requested which makes one workload the reason that others have no room.
HOG = 0.5


def unscheduled(cluster: Cluster, workload: Workload, pod: Pod) -> Finding:
    events, verdict = cluster.events(pod, "FailedScheduling"), pod.condition("PodScheduled", "False")
    said = (verdict.message if verdict else "") or (events[0].message if events else "")
    said = re.split(r" (?:no new claims to deallocate, )?preemption:", said)[0]
    since = earliest(
        cluster.born(pod), verdict.last_transition_time if verdict else None, *(each.first for each in events)
    )
    is_about_volumes = not said or _ABOUT_VOLUMES.search(said)
    if is_about_volumes and (claim := volumes.unbound_claim(cluster, workload, pod)):
        return claim
    if not (said or verdict):
        return _overlooked(cluster, workload, pod, since)
    steps = (kubectl("edit", workload.ref),)
    summary = (
        f"Pod {pod.name} cannot be scheduled: {quoted(said or (verdict and verdict.reason) or 'PodScheduled=False')}"
    )
    found = Finding(
        "volume" if said and is_about_volumes else "scheduling", workload.ref, summary, CERTAIN, since, steps
    )
    is_awaited = cluster.events(pod, "TriggeredScaleUp", "Nominated") or pod.spec.scheduling_gates
    if is_awaited and cluster.is_within(since, SCALE_UP):
        return replace(found, severity=FAINT)
    return found if found.kind == "volume" else _against_nodes(cluster, pod.spec, said, found)


def _overlooked(cluster: Cluster, workload: Workload, pod: Pod, since: datetime | None) -> Finding:
    """A scheduler that runs answers within a second."""
    scheduler, severity = pod.spec.scheduler_name, FAINT if cluster.is_within(since, PROMPTLY) else LIKELY
    summary = f"Pod {pod.name} has no node, and its scheduler, {scheduler}, has not looked at it"
    found = Finding("scheduling", workload.ref, summary, severity, since, (kubectl("edit", workload.ref),))
    if scheduler != "default-scheduler":
        return found
    summary = f"The scheduler is not running: Pod {pod.name} has no node, and no word on why"
    own = [each for each in cluster.workloads if each.name == "kube-scheduler"]
    hosts = [ref_of(each) for each in cluster.all(Node) if nodes.is_control_plane(each)]
    steps = ("kubectl get lease/kube-scheduler --namespace=kube-system --output=yaml",)
    shared = (Finding("scheduling" if own else "node", each, summary, severity, None, steps) for each in own or hosts)
    return replace(found, upward=tuple(SharedCause(each, workloads=1) for each in shared))


def _against_nodes(cluster: Cluster, spec: PodSpec, said: str, found: Finding) -> Finding:
    if not (every := cluster.all(Node)):
        return found
    if not (chosen := [node for node in every if may_choose(spec, node)]):
        wanted = f"nodeSelector {as_text(spec.node_selector)}" if spec.node_selector else "required node affinity"
        return _adding(found, f"No node has what its {wanted} asks for.")
    closed = [node for node in chosen if untolerated(spec, node)]
    usable = [node for node in chosen if node not in closed]
    closed = [node for node in closed if not nodes.is_control_plane(node)] or ([] if usable else closed)
    for resource in _INSUFFICIENT.findall(said):
        largest = max((node.allocatable.get(resource, "0") for node in (*usable, *closed)), key=amount)
        if request(spec, resource) > amount(largest):
            asked = " + ".join(
                filter(None, (c.requests.get(resource) or c.limits.get(resource) for c in spec.containers))
            )
            return _adding(found, f"It requests {asked} of {resource}, and the largest node has {largest}.")
    # A node that has long been closed to it, as one kept for other work is, did not bring this about.
    lately = [node for node in closed if cluster.is_within(_closed_at(cluster, spec, node), RECENT)]
    causes = [_closure(cluster, spec, node, is_only_room=not usable) for node in lately or ([] if usable else closed)]
    if not usable:
        found = _adding(
            found, f"It does not tolerate {some(f'{untolerated(spec, n)[0]} on {n.name}' for n in closed)}."
        )
        found = replace(found, steps=(*(each.finding.steps[-1] for each in causes[:3]), *found.steps))
    return replace(found, upward=(*causes, *_hogs(cluster, usable, _INSUFFICIENT.findall(said))))


def _closed_at(cluster: Cluster, spec: PodSpec, node: Node) -> datetime | None:
    cordoned = (each.last for each in cluster.events(node, "NodeNotSchedulable") if node.unschedulable)
    outage = nodes.outage(cluster, node)
    added = (each.time_added for each in untolerated(spec, node))
    return latest(_seen_closing(cluster, node), outage.since if outage else None, *cordoned, *added)


def _seen_closing(cluster: Cluster, node: Node) -> datetime | None:
    changes = cluster.changes_to(ref_of(node))
    return latest(*(each.at for each in changes if any(name.startswith(("taint", "unsched")) for name in each.fields)))


def _closure(cluster: Cluster, spec: PodSpec, node: Node, is_only_room: bool) -> SharedCause:
    if broken := nodes.outage(cluster, node) or nodes.pressure(node):
        return SharedCause(broken, workloads=1)
    ref, taint = ref_of(node), untolerated(spec, node)[0]
    if taint.key == _CORDON:
        summary, step = f"{ref} is cordoned (unschedulable: true)", kubectl("uncordon", ref)
    else:
        # Unlike the other verbs, this one takes the kind and the name apart.
        step = shlex.join(["kubectl", "taint", "node", "--", node.name, f"{taint.key}:{taint.effect}-"])
        summary = f"{ref} has the taint {taint}"
    found = Finding("scheduling", ref, summary, CERTAIN, _closed_at(cluster, spec, node), (step,))
    # One workload that is shut out may just lack a toleration, unless the node was seen to close.
    return SharedCause(found, 1 if is_only_room and cluster.is_within(_seen_closing(cluster, node), RECENT) else 2)


def _hogs(cluster: Cluster, usable: Sequence[Node], resources: Sequence[str]) -> Iterator[SharedCause]:
    for resource in resources:
        held = Counter[Ref]()
        for pod in (pod for node in usable for pod in cluster.pods_on(node.name)):
            held[cluster.workload_of(pod)] += round(1000 * request(pod.spec, resource))
        for ref, own in held.most_common(1):
            grown = latest(*(pod.created for pod in cluster.workloads[ref].pods))
            if own > HOG * held.total() and cluster.is_within(grown, RECENT):
                summary = (
                    f"{ref} holds {own / held.total():.0%} of the {resource} that is requested on the usable nodes"
                )
                yield SharedCause(Finding("scheduling", ref, summary, CERTAIN, grown, (kubectl("edit", ref),)))


def _adding(found: Finding, sentence: str) -> Finding:
    return replace(found, summary=f"{found.summary.rstrip('.')}. {sentence}")
