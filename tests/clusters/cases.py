"""A cluster with its warts, and at most one fault."""

from dataclasses import dataclass

from tests.clusters.application import healthy
from tests.clusters.cluster import Cluster
from tests.clusters.faults.catalogue import FAULTS
from tests.clusters.warts import add_warts

SPARSE_SHARE = 0.3
# Under these faults, no harmless rollout could have created a pod.
NO_NEW_PODS = ("pod_quota_full", "memory_quota_full", "webhook_backend_down")


@dataclass(frozen=True)
class Case:
    cluster: Cluster
    # The first cause and the findings that fit it. A healthy case has neither.
    component: str | None = None
    findings: frozenset = frozenset()


def case_of(fault, seed, now, **size):
    """With no fault, a healthy case. The fault's name is part of the seed, so that one seed covers many shapes."""
    cluster = healthy(f"{fault} {seed}", now, **size)
    cluster.sparse = cluster.draw.random() < SPARSE_SHARE
    add_warts(cluster, new_pods=fault not in NO_NEW_PODS)
    if fault is None:
        return Case(cluster)
    inject, findings = FAULTS[fault]
    return Case(cluster, inject(cluster), findings)
