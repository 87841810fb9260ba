"""Addresses in a workload's settings that lead to no Service, or to no port of one."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from observability_assets.detection.signal import Family
from observability_assets.kubernetes import slips
from observability_assets.kubernetes.addresses import Address
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding, kubectl, latest, some
from observability_assets.kubernetes.rules import admission, services
from observability_assets.kubernetes.thresholds import CERTAIN, LIKELY, NEAR_MISS, RECENT, UNUSED
from observability_assets.kubernetes.versions import ref_of
from resources.sources.kubernetes.objects import Service

_NO_SUCH_NAME = re.compile(r"(?i)no such host|unknown ?host|ENOTFOUND|not known|name resolution|resolve")


def dangling_addresses(context: RuleContext) -> Iterator[Finding]:
    """Many are for a feature that is switched off. One counts if it is new, or the Service that it means is there."""
    cluster = context.cluster
    for address in (each for each in context.addresses if cluster.lacks(each.service)):
        missing, summary = address.service, f"In {address.caller}, {address}, and there is no {address.service}"
        found = _on_caller(context, address, summary)
        deleted = latest(*(each.at for each in cluster.changes_to(missing) if each.whole == "deleted"))
        near = cluster.workloads_in(missing.namespace)
        unserved = [
            each for each in near if each.ref.name == missing.name and each.pods and not context.services_of(each.ref)
        ]
        quota = admission.keeping_out(cluster, missing)
        if unserved or deleted:
            callers = some(each.caller.name for each in context.addresses_to(missing))
            blamed, summary = unserved[0].ref if unserved else missing, f"There is no {missing}, which {callers} call"
            ports = [each.container_port for one in unserved for box in one.spec.containers for each in box.ports]
            target = [f"--target-port={ports[0]}"] if ports else []
            steps = (kubectl("expose", blamed, f"--port={address.port or 'PORT'}", *target),) if unserved else ()
            found = replace(found, blamed=blamed, summary=summary, severity=CERTAIN, steps=steps, since=deleted)
            yield replace(found, upward=(quota,) if quota else (), affected=frozenset([address.caller]))
        elif meant := _meant(context, address):
            right = meant.name if meant.namespace == address.caller.namespace else f"{meant.name}.{meant.namespace}"
            found = replace(found, summary=f"{summary}. There is one called {right}", severity=LIKELY)
            yield _setting(context, found, address, address.host, right)
        else:
            yield found


def wrong_ports(context: RuleContext) -> Iterator[Finding]:
    cluster = context.cluster
    for address, service, _ in context.calls:
        ports = [each.port for each in service.ports]
        if not address.port or address.port in ports or not ports:
            continue
        has = f"{ref_of(service)} has only the port {', '.join(map(str, ports))}"
        summary, since = f"In {address.caller}, {address}, and {has}", services.edited(cluster, service)
        others = {each.port for each in context.addresses_to(address.service) if each.caller != address.caller}
        on_caller = replace(_on_caller(context, address, summary), clues=(f"{address.host}:{address.port}",))
        if service.address == "None":
            # A headless Service gives the pods' own addresses, on which any port may be open.
            yield from [] if address.port in _listening(context, service) else [on_caller]
        elif _has_moved(context, address, service, others, on_caller.since):
            yield replace(services.on_service(service, summary, CERTAIN, since), affected=frozenset([address.caller]))
        else:
            found = replace(on_caller, severity=max(on_caller.severity, LIKELY))
            yield _setting(context, found, address, f":{address.port}", f":{ports[0]}")


def without_cluster_dns(context: RuleContext) -> Iterator[Finding]:
    """Only the cluster's own resolver knows Services' names."""
    cluster, calls = context.cluster, {address.caller: address for address, _, _ in context.calls}
    for ref, workload in cluster.workloads.items():
        spec = workload.spec
        has_nodes = spec.dns_policy == "Default" or (spec.host_network and spec.dns_policy == "ClusterFirst")
        if not (has_nodes or spec.dns_policy == "None"):
            continue
        why = f"{ref} has dnsPolicy: {spec.dns_policy}" + (" and hostNetwork: true" if spec.host_network else "")
        if address := calls.get(ref):
            summary = f"{why}, so it {'cannot' if has_nodes else 'may be unable to'} look up {address.host}"
            found = replace(_on_caller(context, address, summary), kind="routing")
            yield replace(found, severity=LIKELY) if has_nodes else found
            continue
        # Its addresses may be in its image, or in a Secret.
        names = (each.name for each in cluster.all(Service, namespace=ref.namespace) if each.name != ref.name)
        for line in (each for each in context.logs.naming(names, [ref]) if _NO_SUCH_NAME.search(each.text)):
            summary, steps = f"{why}. Its log says: {line.quote}", (kubectl("edit", ref),)
            yield Finding("routing", ref, summary, LIKELY, workload.template_since, steps, Family.NETWORK)


def _has_moved(
    context: RuleContext, address: Address, service: Service, others: set[int | None], set_at: datetime | None
) -> bool:
    """Whether it is the Service that has the wrong port, and not its caller."""
    changed = latest(*(each.at for each in context.cluster.changes_to(address.service)))
    if changed or _is_new(context, address):
        return bool(changed and not (set_at and set_at > changed))
    if others - {None}:
        return address.port in others
    listening = _listening(context, service)
    if address.port in listening or not listening.isdisjoint(each.port for each in service.ports):
        return address.port in listening
    return bool(service.created and set_at and service.created > set_at)


def _listening(context: RuleContext, service: Service) -> set[int]:
    return {p.container_port for w in context.cluster.behind(service) for c in w.spec.containers for p in c.ports}


def _on_caller(context: RuleContext, address: Address, summary: str) -> Finding:
    cluster = context.cluster
    edits = (each.at for each in cluster.changes_to(address.source)) if address.source else ()
    since = latest(cluster.workloads[address.caller].template_since, *edits)
    severity, steps = (
        CERTAIN if _is_new(context, address) else UNUSED,
        (kubectl("edit", address.source or address.caller),),
    )
    return Finding("reference", address.caller, summary, severity, since, steps, Family.NETWORK, clues=(address.host,))


def _is_new(context: RuleContext, address: Address) -> bool:
    """Whether it has just taken the place of another value."""
    cluster = context.cluster
    return any(
        name.endswith(address.field) and old is not None
        for change in cluster.changes_to(address.source or address.caller)
        if cluster.is_within(change.at, RECENT)
        for name, (old, _) in change.fields.items()
    )


def _meant(context: RuleContext, address: Address) -> Service | None:
    """The Service with its port, whose name is nearly the host's or is in the variable's."""

    def likeness(service: Service) -> float:
        name, host = service.name, address.service.name
        if service.namespace != address.service.namespace:
            return NEAR_MISS if name == host else 0
        stem = re.sub(r"(addr(ess)?|host(name)?|url|uri|endpoint)$", "", slips.letters(address.field))
        return 100 if stem == slips.letters(name) else slips.likeness(host, name)

    fitting = [
        each
        for each in context.cluster.all(Service)
        if address.port in (None, *(port.port for port in each.ports))
        if not any(other.caller == address.caller for other in context.addresses_to(ref_of(each)))
    ]
    best = max(fitting, key=likeness, default=None)
    return best if best and likeness(best) >= NEAR_MISS else None


def _setting(context: RuleContext, found: Finding, address: Address, wrong: str, right: str) -> Finding:
    """With the exact step, if the variable is nothing but the address."""
    variables = (each for box in context.cluster.workloads[address.caller].spec.containers for each in box.env)
    for value in (each.value for each in variables if each.name == address.field and address.is_variable):
        if wrong in value and "[" not in value:
            return replace(
                found, steps=(kubectl("set env", address.caller, f"{address.field}={value.replace(wrong, right)}"),)
            )
    return found
