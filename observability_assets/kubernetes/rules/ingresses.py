"""Ingresses that name a Service, port, class or certificate that is not there."""

from collections.abc import Iterator

from observability_assets.detection.signal import Family
from observability_assets.kubernetes import slips
from observability_assets.kubernetes.cluster import Cluster
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.finding import Finding, kubectl, latest
from observability_assets.kubernetes.thresholds import FAINT, LIKELY, NEAR_MISS, POSSIBLE, RECENT, START_UP
from observability_assets.kubernetes.versions import Ref, ref_of
from resources.sources.kubernetes.objects import Ingress, Service


def broken(context: RuleContext) -> Iterator[Finding]:
    cluster = context.cluster
    for ingress in cluster.all(Ingress):
        ref = ref_of(ingress)
        for target, wrong, is_slip in _wrongs(cluster, ingress):
            known = latest(cluster.changed(ingress), *(each.at for each in cluster.changes_to(target)))
            since = known or ingress.created
            if cluster.is_within(since, RECENT):
                # A certificate is often issued a little after its Ingress is made.
                severity = FAINT if target.kind == "Secret" and cluster.is_within(since, START_UP) else LIKELY
            else:
                severity, since = (POSSIBLE, known) if is_slip else (FAINT, since)
            steps = (kubectl("edit", ref),)
            yield Finding(
                "reference", ref, f"{ref} {wrong}", severity, since, steps, Family.NETWORK, clues=(target.name,)
            )


def _wrongs(cluster: Cluster, ingress: Ingress) -> Iterator[tuple[Ref, str, bool]]:
    """Each with whether what it must have meant is there."""
    for backend in ingress.backends:
        ref = Ref("Service", ingress.namespace, backend.service)
        service = cluster.get(Service, ref)
        # Some controllers take this port to mean a rule in an annotation.
        if cluster.lacks(ref) and backend.port != "use-annotation":
            near = (slips.likeness(ref.name, each.name) for each in cluster.all(Service, namespace=ref.namespace))
            yield ref, f"sends requests to the {ref}, which does not exist", max(near, default=0) >= NEAR_MISS
        elif service and service.ports and not any(backend.port in (each.port, each.name) for each in service.ports):
            ports = ", ".join(str(each.port) for each in service.ports)
            yield ref, f"sends requests to port {backend.port} of the {ref}, which has only {ports}", True
    named = [Ref("Secret", ingress.namespace, each.secret_name) for each in ingress.tls]
    for ref in (*named, Ref("IngressClass", "", ingress.ingress_class)):
        if ref.name and cluster.lacks(ref):
            yield ref, f"names the {ref}, which does not exist", False
