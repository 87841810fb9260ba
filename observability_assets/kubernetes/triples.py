"""A cluster's objects and their relations, in the ontology's terms."""

from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode, Triple

from observability_assets.kubernetes.cluster import Cluster
from observability_assets.kubernetes.references import references
from observability_assets.kubernetes.versions import Ref
from ontology.iri import mint
from ontology.vocabulary import K8S, RDF
from resources.sources.kubernetes import objects
from resources.sources.kubernetes.objects import Autoscaler, Ingress, Object, Pod, Quota, Service, Storage

CLASSES = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job"), K8S.Workload),
    **dict.fromkeys(("PersistentVolume", "PersistentVolumeClaim"), K8S.Volume),
    **{"Pod": K8S.Pod, "Service": K8S.Service, "Node": K8S.Node, "ResourceQuota": K8S.Quota},
}
# These are happenings, or say again what a selector does.
_LEFT_OUT = ("Event", "Endpoints", "EndpointSlice", "Lease")


def iris_of(tenant: str, cluster: Cluster) -> dict[Ref, NamedNode]:
    where = [cluster.name] if cluster.name else []
    return {
        ref: mint(tenant, "object", *where, *filter(None, ref)) for ref in cluster.versions if ref.kind not in _LEFT_OUT
    }


def triples_of(cluster: Cluster, iris: dict[Ref, NamedNode]) -> Iterator[Triple]:
    for ref, iri in iris.items():
        found = cluster.versions[ref].object
        yield Triple(iri, RDF.type, CLASSES.get(ref.kind, K8S.Object))
        yield from (Triple(iri, term, Literal(value)) for term, value in _values(ref, found) if value != "")
        if (owner := found.controller) and (above := iris.get(Ref(owner.kind, ref.namespace, owner.name))):
            yield Triple(above, K8S.owns, iri)
        for term, target in _links(cluster, found):
            if target in iris:
                yield Triple(iri, term, iris[target])
            elif target.name and cluster.lacks(target):
                yield Triple(iri, K8S.missing, Literal(f"{target.kind}/{target.name}"))


def _values(ref: Ref, found: Object) -> Iterator[tuple[NamedNode, str | int]]:
    yield from ((K8S.kind, ref.kind), (K8S.namespace, ref.namespace), (K8S.name, ref.name))
    # A pod's and a ReplicaSet's are their workload's.
    if found.controller and ref.kind in ("Pod", "ReplicaSet", "Job"):
        return
    yield from ((K8S.label, f"{key}={value}") for key, value in found.labels.items())
    if isinstance(found, objects.Workload):
        yield from ((K8S.image, each.image) for each in found.template.all_containers)
        yield K8S.replicas, "" if found.replicas is None else found.replicas
    if isinstance(found, Quota):
        yield from ((K8S.hard, f"{key}={value}") for key, value in found.hard.items())


def _links(cluster: Cluster, found: Object) -> Iterator[tuple[NamedNode, Ref]]:
    namespace = found.namespace
    if isinstance(found, Pod):
        yield K8S.runsOn, Ref("Node", "", found.spec.node_name)
        claims = (each.claim for each in found.spec.volumes if each.claim)
        yield from ((K8S.mounts, Ref("PersistentVolumeClaim", namespace, name)) for name in claims)
    if isinstance(found, Pod | objects.Workload) and not (
        found.controller and found.kind in ("Pod", "ReplicaSet", "Job")
    ):
        for each in references(found.spec if isinstance(found, Pod) else found.template, namespace):
            if not (each.is_optional and cluster.lacks(each.target)):
                yield K8S.mounts if each.is_mounted else K8S.refersTo, each.target
    elif isinstance(found, Service):
        yield from ((K8S.selects, Ref("Pod", namespace, pod.name)) for pod in cluster.selected(found))
    elif isinstance(found, Ingress):
        yield from ((K8S.refersTo, Ref("Service", namespace, each.service)) for each in found.backends)
        yield from ((K8S.refersTo, Ref("Secret", namespace, each.secret_name)) for each in found.tls)
    elif isinstance(found, Autoscaler):
        yield K8S.refersTo, Ref(found.target.kind, namespace, found.target.name)
    elif isinstance(found, Storage) and namespace:
        yield K8S.refersTo, Ref("PersistentVolume", "", found.volume_name)
        yield K8S.refersTo, Ref("StorageClass", "", found.storage_class or "")
