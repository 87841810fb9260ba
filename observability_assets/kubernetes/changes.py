"""A cluster's changes, each with the workloads, nodes or namespace that it acts on."""

from collections.abc import Iterator
from dataclasses import replace

from observability_assets.kubernetes.cluster import Cluster
from observability_assets.kubernetes.differences import Change
from observability_assets.kubernetes.finding import earliest, namespace_ref
from observability_assets.kubernetes.matching import matches
from observability_assets.kubernetes.references import references
from observability_assets.kubernetes.versions import Ref
from resources.sources.kubernetes.objects import Autoscaler, NetworkPolicy, Selector


def changes_in(cluster: Cluster) -> Iterator[tuple[Change, list[Ref]]]:
    scalers = cluster.all(Autoscaler, "HorizontalPodAutoscaler")
    autoscaled = {Ref(each.target.kind, each.namespace, each.target.name) for each in scalers}
    for change in cluster.changes:
        is_routine = (
            change.ref in autoscaled and list(change.fields) == ["replicas"] and change.fields["replicas"][1] != "0"
        )
        if not is_routine and (changed := _acted_on(cluster, change.ref)):
            yield _dated(cluster, change), changed


def _dated(cluster: Cluster, change: Change) -> Change:
    """Between two snapshots, a rollout began when its first ReplicaSet or pod was made."""
    workload, after = cluster.workloads.get(change.ref), change.after
    if not (workload and after and change.is_rollout):
        return change
    made = (each.created for each in (*workload.parts, *workload.all_pods) if each.created and each.created > after)
    return replace(change, at=earliest(change.at, *made) or change.at)


def _acted_on(cluster: Cluster, ref: Ref) -> list[Ref]:
    near = cluster.workloads_in(ref.namespace)
    if ref.kind in ("ResourceQuota", "LimitRange"):
        return [namespace_ref(ref.namespace)]
    if ref.kind == "NetworkPolicy":
        policy = cluster.get(NetworkPolicy, ref)
        if not policy or policy.pod_selector == Selector():
            return [namespace_ref(ref.namespace)]
        return [each.ref for each in near if matches(policy.pod_selector, each.labels)]
    if scaler := cluster.get(Autoscaler, ref):
        return [Ref(scaler.target.kind, ref.namespace, scaler.target.name)]
    if ref.kind in ("ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim"):
        return [each.ref for each in near if any(one.target == ref for one in references(each.spec, ref.namespace))]
    return [ref]
