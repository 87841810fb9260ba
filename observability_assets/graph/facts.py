"""The pieces that enrichers build facts from."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from pyoxigraph import Literal, NamedNode, Triple

from observability_assets.signals.signal import Component
from ontology.iri import mint
from ontology.vocabulary import CORR, OPS, RDF, moment

CLASSES = {"pod": OPS.Pod, "service": OPS.Service, "node": OPS.Node}


def component_iri(tenant: str, component: Component) -> NamedNode:
    return mint(tenant, component.level, component.name)


def describe(tenant: str, component: Component) -> Iterator[Triple]:
    """A delta describes every component that it mentions, so that it can be judged and loaded alone."""
    iri = component_iri(tenant, component)
    yield Triple(iri, RDF.type, CLASSES[component.level])
    yield Triple(iri, OPS.name, Literal(component.name))


def dated(
    iri: NamedNode, kind: NamedNode, at: datetime, known: datetime, about: Mapping[NamedNode, NamedNode | Literal]
) -> Iterator[Triple]:
    for predicate, value in {RDF.type: kind, CORR.at: moment(at), CORR.detectedAt: moment(known), **about}.items():
        yield Triple(iri, predicate, value)
