"""Changes that Kubernetes shows: the difference between two versions of an object, or two revisions of a Deployment."""

from collections.abc import Iterator

from pyoxigraph import Triple

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers.enricher import Enricher
from observability_assets.enrichers.surroundings import SIGHTED
from observability_assets.graph.facts import About, component_iri, dated, describe, event_iri
from observability_assets.identity.directory import directory_of
from observability_assets.kubernetes.changes import changes_in
from observability_assets.kubernetes.history import OBJECTS, clusters_at
from observability_assets.kubernetes.naming import component_of
from observability_assets.rollups.sightings import namesakes_among, sighted_in
from ontology.vocabulary import CODE, CORR
from resources.config.clock import HOUR

NAME = "kubernetes_changes"


def facts(inputs: Inputs) -> Iterator[Triple] | None:
    return None if "changes" in inputs.settings.switched_off else _facts(inputs)


def _facts(inputs: Inputs) -> Iterator[Triple]:
    """A change belongs to the hour in which it was first seen."""
    directory = directory_of(inputs)
    namesakes = namesakes_among(sighted_in(inputs, [inputs.hour - HOUR, inputs.hour]), inputs)
    for cluster in clusters_at(inputs, inputs.window):
        for change, changed in (each for each in changes_in(cluster) if each[0].seen_at >= inputs.hour):
            iri = event_iri(directory, "change", change.at, change.seen_at, cluster.name, *change.ref, change.summary)
            about: About = {CODE.kind: change.kind, CORR.summary: change.summary, CODE.inferredFrom: "kubernetes"}
            of_class = CODE.Deployment if change.kind == "deployment" else CODE.ConfigChange
            yield from dated(iri, of_class, change.at, change.seen_at, about)
            for component in (component_of(ref, cluster, namesakes) for ref in changed):
                yield from describe(directory, component)
                yield Triple(iri, CORR.component, component_iri(directory, component))


ENRICHER = Enricher(
    name=NAME,
    description="Each edit of a workload, Service, ConfigMap, node, quota or policy, with what it was and became.",
    inputs=(Input(OBJECTS.asset).main(), OBJECTS, *SIGHTED),
    settings=("environment", "switched_off"),
    facts=facts,
    is_optional=True,
)
