"""Findings from a tenant's own shapes. A shape with `k8s:finding` reports what does not fit it, and refuses nothing."""

from collections.abc import Iterator
from typing import cast

from observability_assets.graph.context import OWN, finding_shapes
from observability_assets.kubernetes.cluster import Cluster
from observability_assets.kubernetes.finding import Finding, Kind, kubectl
from observability_assets.kubernetes.thresholds import FAINT, LIKELY, POSSIBLE
from observability_assets.kubernetes.triples import iris_of, triples_of
from observability_assets.kubernetes.versions import Ref
from ontology.gate import findings_in
from resources.graph.named import graphs_of
from resources.lake.reader import Reader

_SEVERITIES = {"Violation": LIKELY, "Warning": POSSIBLE}


def own_findings(reader: Reader, cluster: Cluster) -> Iterator[Finding]:
    if not (shapes := finding_shapes(graph.path for graph in graphs_of(reader, OWN + "*"))):
        return
    iris = iris_of(reader.name, cluster)
    refs = {iri.value: ref for ref, iri in iris.items()}
    for each in findings_in("".join(f"{triple} .\n" for triple in triples_of(cluster, iris)), shapes):
        if ref := refs.get(each.node):
            found = cluster.versions[ref].object
            blamed: Ref = cluster.workload_of(found)
            since = cluster.workloads[blamed].template_since if blamed in cluster.workloads else cluster.changed(found)
            severity, steps = _SEVERITIES.get(each.severity, FAINT), (kubectl("edit", blamed),)
            yield Finding(cast(Kind, each.kind), blamed, f"{ref}: {each.message}", severity, since, steps)
