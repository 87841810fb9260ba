"""Services whose selector or ports lead to no pod."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from rapidfuzz import fuzz

from observability_assets.detection.signal import Family
from observability_assets.kubernetes.cluster import Cluster, Workload
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding, kubectl, latest, quoted, some
from observability_assets.kubernetes.matching import as_text
from observability_assets.kubernetes.thresholds import CERTAIN, FAINT, LIKELY, NEAR_MISS, POSSIBLE, RECENT, START_UP
from observability_assets.kubernetes.versions import Ref, ref_of
from resources.sources.kubernetes.objects import Endpoints, PodSpec, Service, ServicePort

_GENERATED_LABELS = re.compile(r"hash|pod-name|pod-index|revision|version|chart|istio|linkerd")


def broken(context: RuleContext) -> Iterator[Finding]:
    cluster = context.cluster
    for service in (each for each in cluster.all(Service) if not each.external_name):
        if not (behind := cluster.behind(service)):
            yield from _selecting_nothing(context, service)
        elif pods := cluster.selected(service):
            specs = {cluster.workload_of(pod): pod.spec for pod in pods if pod.is_ready}
            yield from _misdirected(context, service, specs, behind)
        for event in cluster.events(service, "SyncLoadBalancerFailed", "AllocationFailed")[:1]:
            if cluster.is_within(event.last, START_UP):
                yield on_service(service, f"Service {service.name}: {quoted(event)}", POSSIBLE, event.first)


def on_service(service: Service, summary: str, severity: float, since: datetime | None, *steps: str) -> Finding:
    clues, ref = (service.name, service.address.removeprefix("None")), ref_of(service)
    return Finding(
        "routing", ref, summary, severity, since, steps or (kubectl("edit", ref),), Family.NETWORK, clues=clues
    )


def edited(cluster: Cluster, service: Service) -> datetime | None:
    """An old Service may have been edited a minute ago, so its creation counts only while that is recent."""
    return cluster.changed(service) or (service.created if cluster.is_within(service.created, RECENT) else None)


def _selecting_nothing(context: RuleContext, service: Service) -> Iterator[Finding]:
    cluster, ref = context.cluster, ref_of(service)
    changes = [each for each in cluster.changes_to(ref) if any(name.startswith("selector") for name in each.fields)]
    is_empty, meant = _has_no_endpoints(cluster, service), _meant_for(context, service)
    if service.selector:
        # Its endpoints show that its pods were only left out of the snapshot.
        if (is_empty is False and not changes) or not (meant or is_empty or cluster.knows("Pod", service.namespace)):
            return
        summary = f"{ref} selects {as_text(service.selector)}, which no pod has"
    elif changes or (meant and is_empty):
        summary = f"{ref} has no selector, so nothing keeps its endpoints"
    else:
        return
    callers = {each.caller.name for each in context.addresses_to(ref)}
    since, steps = latest(edited(cluster, service), _relabelled(cluster, meant) if meant else None), list[str]()
    if meant:
        own = {key: value for key, value in meant.labels.items() if not _GENERATED_LABELS.search(key)}
        wanted = {key: value for key, value in own.items() if key in service.selector} or own
        summary += f". The pods of {meant.ref} have {as_text(wanted)}"
        patch = json.dumps([{"op": "add", "path": "/spec/selector", "value": wanted}])
        steps.append(kubectl("patch", ref, "--type=json", f"--patch={patch}"))
    summary += f". It is called by {some(callers)}" if callers else ""
    if changes or (meant and (callers or cluster.is_within(since, RECENT))):
        severity = CERTAIN
    else:
        severity = LIKELY if meant else POSSIBLE if callers else FAINT
    gone = latest(*(each.at for each in cluster.changes if each.whole == "deleted" and each.ref.name == service.name))
    yield on_service(service, summary, severity, gone or (since if meant or since else service.created), *steps)


def _relabelled(cluster: Cluster, workload: Workload) -> datetime | None:
    return workload.template_since if cluster.is_within(workload.template_since, RECENT) else None


def _has_no_endpoints(cluster: Cluster, service: Service) -> bool | None:
    """None if that is not known."""
    slices = cluster.all(Endpoints, "EndpointSlice", service.namespace)
    found = [each for each in slices if each.labels.get("kubernetes.io/service-name") == service.name]
    found += filter(None, [cluster.get(Endpoints, ref_of(service)._replace(kind="Endpoints"))])
    is_listed = any(cluster.knows(kind, service.namespace) for kind in ("Endpoints", "EndpointSlice"))
    return all(each.is_empty for each in found) if found or is_listed else None


def _meant_for(context: RuleContext, service: Service) -> Workload | None:
    """The running workload that has its name, or nearly has its name or labels and no Service of its own."""

    def likeness(workload: Workload) -> float:
        if context.services_of(workload.ref):
            return NEAR_MISS if workload.ref.name == service.name else 0
        pairs = [(service.name, workload.ref.name)]
        pairs += [(value, label) for value in service.selector.values() for label in workload.labels.values()]
        return max(fuzz.ratio(*pair) for pair in pairs)

    running = (each for each in context.cluster.workloads_in(service.namespace) if each.wanted and not each.is_batch)
    fitting = [
        each
        for each in running
        if each.ref.name == service.name or any(_reaches(port, each.spec) for port in service.ports)
    ]
    best = max(fitting, key=likeness, default=None)
    return best if best and likeness(best) >= NEAR_MISS else None


def _reaches(port: ServicePort, spec: PodSpec) -> bool:
    declared = (each for container in spec.all_containers for each in container.ports)
    return any(port.target in (each.container_port, each.name) and port.protocol == each.protocol for each in declared)


def _misdirected(
    context: RuleContext, service: Service, specs: dict[Ref, PodSpec], behind: Sequence[Workload]
) -> Iterator[Finding]:
    since = latest(edited(context.cluster, service), *(_relabelled(context.cluster, each) for each in behind))
    for port in service.ports:
        for workload, spec in specs.items():
            declared = [each for container in spec.containers for each in container.ports]
            is_named = isinstance(port.target, str)
            if _reaches(port, spec) or not (declared or is_named):
                continue
            has_other_protocol = any(port.target in (each.container_port, each.name) for each in declared)
            if not (is_named or has_other_protocol) and _may_listen(spec, str(port.target)):
                continue
            has = ", ".join(f"{each.name} {each.container_port}/{each.protocol}".strip() for each in declared) or "none"
            summary = f"Service {service.name} sends port {port.port} to {port.target}/{port.protocol}, "
            summary += f"and the pods of {workload} declare {has}"
            # A program may listen on a port that it does not declare, unless its probes show where it does listen.
            is_shown = is_named or has_other_protocol or _is_probed(spec) or context.cluster.is_within(since, RECENT)
            is_used = any(each.port == port.port for each in context.addresses_to(ref_of(service)))
            is_all = not any(_reaches(each, spec) for each in service.ports)
            severity = FAINT if not (is_shown and (is_used or is_all)) else CERTAIN if since else LIKELY
            yield on_service(service, summary, severity, since)


def _may_listen(spec: PodSpec, port: str) -> bool:
    """A probe, a variable or an argument has the port as its own."""
    for container in spec.containers:
        probes = (each.port for each in (container.readiness_probe, container.liveness_probe) if each)
        texts = [*map(str, probes), *(each.value for each in container.env), *container.command, *container.args]
        if any(re.search(rf"(^|[= ]|[^a-z]:|^:){port}\b", text) for text in texts):
            return True
    return False


def _is_probed(spec: PodSpec) -> bool:
    probes = (each for container in spec.containers for each in (container.readiness_probe, container.liveness_probe))
    return any(each and each.port for each in probes)
