"""Network policies that block a call which a workload is set up to make."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from observability_assets.detection.signal import Family
from observability_assets.kubernetes.cluster import Cluster, Workload
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding, SharedCause, kubectl, latest, namespace_ref
from observability_assets.kubernetes.matching import matches
from observability_assets.kubernetes.thresholds import CERTAIN, FAINT, LIKELY, RECENT
from observability_assets.kubernetes.versions import Ref, ref_of
from resources.sources.kubernetes.objects import NetworkPolicy, Object, Peer, Pod, PolicyRule, Selector, Service

Ports = Set[object]
DNS_PORTS = {53, "dns", "dns-tcp"}
RESOLVER = Ref("Service", "kube-system", "kube-dns")


def blocking(context: RuleContext) -> Iterator[Finding]:
    cluster = context.cluster
    if not cluster.all(NetworkPolicy):
        return
    resolver = _resolver(context)
    for address, service, ref in context.calls:
        caller, callee = cluster.workloads[address.caller], cluster.workloads[ref]
        targets = {each.target for each in service.ports if address.port in (None, each.port)}
        declared = [each for container in callee.spec.containers for each in container.ports]
        ports = targets.union(*({p.name, p.container_port} for p in declared if targets & {p.name, p.container_port}))
        call = f"{caller.ref} from reaching {ref} ({address})"
        if policies := _denying(cluster, callee, "Ingress", caller, ports):
            yield replace(_finding(cluster, callee, policies, call), affected=frozenset([caller.ref]))
        elif policies := _denying(cluster, caller, "Egress", callee, ports):
            yield _finding(cluster, caller, policies, call)
        elif policies := _denying(cluster, caller, "Egress", resolver, DNS_PORTS):
            yield _finding(cluster, caller, policies, f"{caller.ref} from looking up {address.host} on port 53")
    # Its callers may find it in a way that no address shows.
    for workload in (each for each in cluster.workloads.values() if each.pods and context.services_of(each.ref)):
        policies = _isolating(cluster, workload, "Ingress")
        if policies and not any(each.ingress for each in policies):
            found = _finding(cluster, workload, policies, f"everything from reaching {workload.ref}")
            clues = tuple(name for each in context.services_of(workload.ref) for name in (each.name, each.address))
            yield replace(found, severity=LIKELY if cluster.is_within(found.since, RECENT) else FAINT, clues=clues)


def _resolver(context: RuleContext) -> Workload:
    """If it was not listed, it is taken to be where it usually is."""
    services = filter(None, (context.cluster.get(Service, ref) for ref in context.resolvers))
    usual = Pod.model_validate({"kind": "Pod", "metadata": {"name": RESOLVER.name, "labels": {"k8s-app": "kube-dns"}}})
    return next(
        (each for one in services for each in context.cluster.behind(one)), Workload(RESOLVER, all_pods=[usual])
    )


def _isolating(cluster: Cluster, workload: Workload, way: str) -> list[NetworkPolicy]:
    return [
        each
        for each in cluster.all(NetworkPolicy, namespace=workload.ref.namespace)
        if way in (each.policy_types or ("Ingress", *(["Egress"] if each.egress else [])))
        if matches(each.pod_selector, workload.labels)
    ]


def _denying(cluster: Cluster, own: Workload, way: str, other: Workload, ports: Ports) -> list[NetworkPolicy]:
    """Policies add up: a pod that any of them selects accepts what one of those allows."""
    policies = _isolating(cluster, own, way)
    rules = (rule for each in policies for rule in (each.ingress if way == "Ingress" else each.egress))
    for rule in (each for each in rules if _has_port(each, ports)):
        if not rule.peers or any(_is_peer(cluster, each, own, other) for each in rule.peers):
            return []
    return policies


def _has_port(rule: PolicyRule, ports: Ports) -> bool:
    numbers = [each for each in ports if isinstance(each, int)]
    return not (rule.ports and ports) or any(
        each.port in (None, *ports)
        or (isinstance(each.port, int) and any(each.port <= n <= each.end_port for n in numbers))
        for each in rule.ports
    )


def _is_peer(cluster: Cluster, peer: Peer, own: Workload, other: Workload) -> bool:
    """What cannot be worked out is taken to be allowed."""
    if peer.ip_block:
        return True
    name = other.ref.namespace
    if selector := peer.namespace_selector:
        namespace = cluster.get(Object, namespace_ref(name))
        labels = {"kubernetes.io/metadata.name": name, **(namespace.labels if namespace else {})}
        is_unknown = not namespace and {*selector.match_labels, *(e.key for e in selector.match_expressions)} - {
            *labels
        }
        is_there = bool(is_unknown) or matches(selector, labels)
    else:
        is_there = name == own.ref.namespace
    return is_there and matches(peer.pod_selector or Selector(), other.labels)


def _finding(cluster: Cluster, workload: Workload, policies: Sequence[NetworkPolicy], what: str) -> Finding:
    newest = max(policies, key=lambda each: cluster.changed(each) or each.created or cluster.now)
    removed = (
        each.at for each in cluster.changes if (each.ref.kind, each.ref.namespace) == (newest.kind, newest.namespace)
    )
    since = latest(cluster.changed(newest), newest.created, *removed)
    summary, steps = f"{ref_of(newest)} keeps {what}", (kubectl("edit", ref_of(newest)),)
    found = Finding("routing", workload.ref, summary, CERTAIN, since, steps, Family.NETWORK)
    if newest.pod_selector != Selector():
        return found
    return replace(found, upward=(SharedCause(replace(found, blamed=namespace_ref(newest.namespace))),))
