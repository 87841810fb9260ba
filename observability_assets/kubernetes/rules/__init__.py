"""The rules. Each follows one part of how Kubernetes works. A new one is a function here and a line in `RULES`."""

from collections.abc import Callable, Iterable

from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding
from observability_assets.kubernetes.rules import (
    admission,
    ingresses,
    jobs,
    lookups,
    network_policies,
    nodes,
    pods,
    replicas,
    services,
    volumes,
)

RULES: tuple[Callable[[RuleContext], Iterable[Finding]], ...] = (
    nodes.unhealthy,
    nodes.cut_off_from_services,
    admission.refused_pods,
    admission.refused_services,
    pods.troubled,
    pods.evicted,
    volumes.unwritable,
    jobs.failed,
    replicas.scaled_to_zero,
    replicas.short_of_pods,
    replicas.autoscalers,
    services.broken,
    lookups.dangling_addresses,
    lookups.wrong_ports,
    lookups.without_cluster_dns,
    ingresses.broken,
    network_policies.blocking,
)
