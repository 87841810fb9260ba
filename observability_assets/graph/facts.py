"""The pieces that enrichers build facts from."""

import hashlib
from collections.abc import Iterator, Mapping
from datetime import datetime

from pyoxigraph import Literal, NamedNode, Triple

from observability_assets.detection.signal import Component
from observability_assets.identity.directory import GROUPS, Directory, Entity
from observability_assets.identity.linking import CONFIDENCE, TICKET, Link
from observability_assets.identity.location import Location
from ontology.iri import mint
from ontology.vocabulary import CORR, OPS, RDF, USERS, decimal, moment

About = Mapping[NamedNode, NamedNode | Literal | str | datetime | None]
CLASSES = {
    "application": OPS.Application,
    "service": OPS.Service,
    "host": OPS.Host,
    "pod": OPS.Pod,
    "node": OPS.Node,
    "cluster": OPS.Cluster,
    "data_centre": OPS.DataCentre,
    "endpoint": OPS.Endpoint,
    "team": OPS.Team,
    "slice": OPS.Slice,
    "namespace": OPS.Namespace,
}
# The lake keeps the whole text.
MAX_TEXT = 2000


def entity_of(directory: Directory, thing: Component | Entity) -> Entity:
    return directory.seen(thing.name, thing.level) if isinstance(thing, Component) else thing


def component_iri(directory: Directory, thing: Component | Entity) -> NamedNode:
    """One thing has one IRI, although one source calls it a host and another a node."""
    entity = entity_of(directory, thing)
    return mint(directory.tenant, entity.kind if entity.kind in GROUPS else "component", entity.name)


def event_iri(directory: Directory, kind: str, *identity: object) -> NamedNode:
    return mint(directory.tenant, kind, hashlib.sha256(repr([*map(str, identity)]).encode()).hexdigest()[:20])


def describe(directory: Directory, thing: Component | Entity) -> Iterator[Triple]:
    """A delta describes every component that it mentions, so that it can be loaded alone."""
    entity, iri = entity_of(directory, thing), component_iri(directory, thing)
    yield Triple(iri, RDF.type, CLASSES[entity.kind])
    yield Triple(iri, OPS.name, Literal(entity.name))
    if isinstance(thing, Component) and thing.level == "node":
        yield Triple(iri, RDF.type, OPS.Node)
    host = directory.naming.host(entity.name) if entity.kind in ("host", "node") else None
    if host and host.data_centre:
        site = Entity(host.data_centre, "data_centre")
        yield from describe(directory, site)
        yield Triple(iri, OPS.partOf, component_iri(directory, site))


def located(directory: Directory, component: Component, location: Location) -> Iterator[Triple]:
    parts = {
        OPS.environment: location.environment,
        OPS.clusterName: location.cluster,
        OPS.namespace: location.namespace or location.service_namespace,
    }
    return stated(component_iri(directory, component), {part: value or None for part, value in parts.items()})


def stated(iri: NamedNode, about: About) -> Iterator[Triple]:
    """Text and times become literals, and None says nothing."""
    for predicate, value in about.items():
        if isinstance(value, datetime):
            yield Triple(iri, predicate, moment(value))
        elif value is not None:
            yield Triple(iri, predicate, Literal(value[:MAX_TEXT]) if isinstance(value, str) else value)


def dated(iri: NamedNode, kind: NamedNode, at: datetime, known: datetime, about: About) -> Iterator[Triple]:
    return stated(iri, {RDF.type: kind, CORR.at: at, CORR.detectedAt: known, **about})


def linked(directory: Directory, iri: NamedNode, link: Link, text: str) -> Iterator[Triple]:
    for entity in link.entities:
        yield from describe(directory, entity)
        yield Triple(iri, CORR.component, component_iri(directory, entity))
    confidence = decimal(CONFIDENCE[link.rung]) if link.rung else None
    yield from stated(iri, {CORR.linkedBy: link.rung, CORR.confidence: confidence, CORR.refusedName: link.refused})
    yield from (Triple(iri, CORR.ticket, Literal(ticket)) for ticket in TICKET.findall(text))


def authored(directory: Directory, iri: NamedNode, pseudonym: str | None) -> Iterator[Triple]:
    if pseudonym:
        person = mint(directory.tenant, "person", pseudonym)
        yield Triple(iri, USERS.author, person)
        yield from stated(person, {RDF.type: USERS.Person, USERS.pseudonym: pseudonym})
