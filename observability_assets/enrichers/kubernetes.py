"""A cluster's objects as they were last seen in the hour, and its findings when each began."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from pyoxigraph import Triple

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers.enricher import Enricher
from observability_assets.enrichers.signals import describe_signal, news
from observability_assets.enrichers.surroundings import SIGHTED
from observability_assets.graph.facts import component_iri, describe, located, stated
from observability_assets.identity.directory import directory_of
from observability_assets.kubernetes import hourly
from observability_assets.kubernetes.cluster import Cluster
from observability_assets.kubernetes.history import OBJECTS, clusters_at, versions_by_cluster
from observability_assets.kubernetes.naming import component_of
from observability_assets.kubernetes.triples import iris_of, triples_of
from observability_assets.kubernetes.versions import Ref, Version
from observability_assets.rollups.sightings import namesakes_among, sighted_in
from ontology.vocabulary import CORR, K8S
from resources.config.clock import HOUR

NAME = "kubernetes"


def facts(inputs: Inputs) -> Iterator[Triple]:
    directory, versions = directory_of(inputs), dict(versions_by_cluster(inputs, inputs.window))
    namesakes = namesakes_among(sighted_in(inputs, [inputs.hour - HOUR, inputs.hour]), inputs)
    for cluster in clusters_at(inputs, inputs.window):
        iris, known = iris_of(inputs.name, cluster), _known_since(cluster, versions[cluster.name], inputs.hour)
        yield from triples_of(cluster, iris)
        for ref, iri in iris.items():
            created = min(cluster.versions[ref].object.created or known[ref], known[ref])
            yield from stated(iri, {CORR.at: created, CORR.detectedAt: known[ref]})
            if ref in cluster.workloads or ref.kind == "Node":
                component = component_of(ref, cluster, namesakes)
                yield from describe(directory, component)
                yield from located(directory, component, namesakes[component.name].location)
                yield Triple(iri, K8S.component, component_iri(directory, component))
    for signal in news(hourly.read(inputs, [inputs.hour])):
        yield from describe_signal(directory, signal)


def _known_since(cluster: Cluster, versions: Sequence[Version], hour: datetime) -> dict[Ref, datetime]:
    """From when each was as it is stated: after its last edit, and for a pod once it had its node."""
    known: dict[tuple[Ref, bool], datetime] = {}
    for version in versions:
        known.setdefault((version.ref, '"nodeName"' in version.body), max(version.time, hour))
    since = {ref: known[ref, '"nodeName"' in each.body] for ref, each in cluster.versions.items()}
    return since | {each.ref: max(each.seen_at, since[each.ref]) for each in cluster.changes if each.ref in since}


ENRICHER = Enricher(
    name=NAME,
    description="Kubernetes objects, what each owns, selects, mounts, refers to and runs on, and the findings.",
    inputs=(Input(OBJECTS.asset).main(), OBJECTS, Input(hourly.DATASET), *SIGHTED),
    settings=("environment",),
    facts=facts,
    is_optional=True,
)
