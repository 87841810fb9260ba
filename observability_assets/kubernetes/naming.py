"""Which component an object is, under the name that telemetry gives it."""

from observability_assets.detection.signal import Component
from observability_assets.identity.location import Location
from observability_assets.identity.namesakes import Identity, Namesakes, qualified
from observability_assets.kubernetes.cluster import Cluster
from observability_assets.kubernetes.versions import Ref
from resources.sources.kubernetes.objects import Service

NAMESPACE = "namespace"


def component_of(ref: Ref, cluster: Cluster, namesakes: Namesakes) -> Component:
    location = Location(cluster=cluster.name, namespace=ref.namespace)
    if ref.kind == "Namespace":
        is_taken = ref.name in {each.name for each in cluster.workloads} | {each.name for each in cluster.all(Service)}
        qualifier = NAMESPACE if is_taken else ""
        namesakes.add(Identity(ref.name, Location(cluster=cluster.name, namespace=ref.name), qualifier))
        return Component(qualified(ref.name, qualifier), None, NAMESPACE)
    if ref.kind == "Node":
        return Component(namesakes.owner_of((ref.name, None, location.text)), None)
    # Its pods may call themselves something else.
    pods = workload.all_pods[:1] if (workload := cluster.workloads.get(ref)) else []
    name = namesakes.owner_of((pods[0].name if pods else ref.name, ref.name, location.text))
    if name == ref.name:
        namesakes.add(Identity(name, location))
    return Component(name, name)
