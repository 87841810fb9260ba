"""What runs where, and who calls whom, as the hour's telemetry shows it."""

import hashlib
from collections.abc import Iterator

import polars as pl
from pyoxigraph import NamedNode, Triple

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.inputs import Inputs
from observability_assets.detection.signal import Component
from observability_assets.enrichers.enricher import Enricher
from observability_assets.graph.facts import CLASSES, component_iri, dated, describe, entity_of, located
from observability_assets.identity.directory import directory_of
from observability_assets.identity.namesakes import Namesakes
from observability_assets.rollups import peering, rollups
from observability_assets.rollups.sightings import SIGHTINGS, namesakes_among, renamed, sighted_in
from observability_assets.rollups.tallies import PLACE
from ontology.iri import mint
from ontology.vocabulary import CORR, OPS, RDF
from resources.config.clock import MINUTE, iso, minute_start

# What only Kubernetes shows is another enricher's.
_TELEMETRY = [each for each in SIGHTINGS if each is not rollups.POD_MINUTES]
DEPENDENCIES = {"database": OPS.Database, "cache": OPS.Cache, "queue": OPS.Broker, "host": OPS.Dependency}


def facts(inputs: Inputs) -> Iterator[Triple]:
    directory = directory_of(inputs)
    first_seen: dict[Triple, int] = {}
    namesakes = namesakes_among(sighted_in(inputs, [inputs.hour]), inputs)
    for subject, predicate, target, minute in _statements(inputs, namesakes):
        yield from describe(directory, subject)
        for each in (subject, subject.owner):
            yield from located(directory, each, namesakes[each.name].location)
        if isinstance(target, Component):
            yield from describe(directory, target)
            target = component_iri(directory, target)
        statement = Triple(component_iri(directory, subject), predicate, target)
        first_seen[statement] = min(minute, first_seen.get(statement, minute))
    for statement, minute in first_seen.items():
        name = hashlib.sha256(str(statement).encode()).hexdigest()[:16]
        at = minute_start(minute)
        about = dict(zip((RDF.subject, RDF.predicate, RDF.object), statement, strict=True))
        yield statement
        yield from dated(mint(inputs.name, "observation", iso(at), name), CORR.Observation, at, at + MINUTE, about)


def _statements(
    inputs: Inputs, namesakes: Namesakes
) -> Iterator[tuple[Component, NamedNode, Component | NamedNode, int]]:
    sightings = pl.concat(rollups.scan(each, inputs, inputs.window).select(*PLACE, "minute") for each in _TELEMETRY)
    seen = namesakes.renamed(sightings.group_by(PLACE).min().collect())
    operations = namesakes.renamed(rollups.read(rollups.OPERATION_MINUTES, inputs, inputs.window))
    peers = peering.peers_in(operations, [seen], namesakes)
    seen = peering.under_peer_names(seen, peers)
    for source, relation, other, minute in peering.peer_edges(peering.with_targets(operations, peers)):
        target = Component(other, other)
        yield Component(source, source), OPS.calls if relation == "calls" else OPS.feeds, target, minute
        if other in peers.dependencies:
            yield target, RDF.type, DEPENDENCIES[peers.dependencies[other].kind], minute
    nodes = set(seen["node"].unique())
    for name, service, node, minute in seen.iter_rows():
        component = Component(name, None if name in nodes else service)
        if component.level == "pod":
            yield component, OPS.instanceOf, Component(service, service), minute
        else:
            yield component, RDF.type, CLASSES[entity_of(directory_of(inputs), component).kind], minute
        if node and component.level != "node":
            yield component, OPS.runsOn, Component(node, None), minute
    calls = renamed(rollups.CALL_EDGES, rollups.read(rollups.CALL_EDGES, inputs, inputs.window), namesakes)
    between_services = calls.filter(pl.col("caller_service") != pl.col("callee_service"))
    for caller, callee, minute in (
        between_services.group_by("caller_service", "callee_service").agg(pl.min("minute")).rows()
    ):
        yield Component(caller, caller), OPS.calls, Component(callee, callee), minute


ENRICHER = Enricher(
    name="topology",
    description="Pods, their services and nodes, the calls and messages between services, and their dependencies.",
    inputs=(
        *(Input(each.name).main() for each in (*_TELEMETRY, rollups.CALL_EDGES, rollups.OPERATION_MINUTES)),
        Input(rollups.POD_MINUTES.name),
    ),
    settings=("environment",),
    version="3",
    facts=facts,
)
