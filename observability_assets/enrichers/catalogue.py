"""What the tenant has declared about its estate. It has no date, so it is always known."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from pyoxigraph import NamedNode, Triple

from observability_assets.datasets.declaration import Input, Scope
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers.enricher import Enricher
from observability_assets.graph.facts import component_iri, describe, event_iri, stated
from observability_assets.identity.directory import Directory, Entity, Listing, directory_of
from observability_assets.identity.ownership import ownerships, team_at
from ontology.vocabulary import OPS, RDF


def facts(inputs: Inputs) -> Iterator[Triple]:
    directory = directory_of(inputs)
    listings = defaultdict(list)
    pools: dict[tuple[str | None, str | None], list[Entity]] = defaultdict(list)
    for listing in directory.listings:
        listings[entity := directory.entity_of(listing)].append(listing)
        if entity.kind in ("host", "node") and listing.cluster:
            pools[listing.cluster, listing.role].append(entity)
    for entity, rows in listings.items():
        iri = component_iri(directory, entity)
        yield from describe(directory, entity)
        if entity.kind == "team":
            continue
        yield from _attributes(iri, entity, rows)
        yield from _ownerships(directory, iri, rows)
        hosts = [host for row in rows for host in pools.get((row.cluster, row.role), []) if entity.kind == "service"]
        for predicate, other in (*_relations(directory, rows), *((OPS.runsOn, host) for host in hosts)):
            yield from describe(directory, other)
            yield Triple(iri, predicate, component_iri(directory, other))


def _attributes(iri: NamedNode, entity: Entity, rows: list[Listing]) -> Iterator[Triple]:
    for row in rows:
        yield from stated(iri, {OPS.role: row.role})
        for alias in {row.name, *row.other_names} - {entity.name}:
            yield from stated(iri, {OPS.alias: alias})
    # It is in use for as long as any of its rows holds.
    starts, ends = [row.valid_from for row in rows], [row.valid_until for row in rows]
    yield from stated(iri, {OPS.validFrom: None if None in starts else min(filter(None, starts))})
    yield from stated(iri, {OPS.validUntil: None if None in ends else max(filter(None, ends))})


def _ownerships(directory: Directory, iri: NamedNode, rows: list[Listing]) -> Iterator[Triple]:
    for each in ownerships(rows):
        if each.valid_from or each.valid_until:
            period, team = event_iri(directory, "ownership", iri.value, each.valid_from), Entity(each.team, "team")
            yield from describe(directory, team)
            yield Triple(iri, OPS.ownership, period)
            yield from stated(period, {RDF.type: OPS.Ownership, OPS.team: component_iri(directory, team)})
            yield from stated(period, {OPS.validFrom: each.valid_from, OPS.validUntil: each.valid_until})


def _relations(directory: Directory, rows: list[Listing]) -> Iterator[tuple[NamedNode, Entity]]:
    # This goes out of date, so the graph store works it out again from the ownerships.
    if team := team_at(rows, datetime.now(UTC)):
        yield OPS.ownedBy, Entity(team, "team")
    for row in rows:
        groups = {"cluster": row.cluster, "data_centre": row.data_centre, "application": row.application}
        yield from ((OPS.partOf, Entity(name, kind)) for kind, name in groups.items() if name)
        yield from ((OPS.calls, directory.seen(name, "service")) for name in row.callees)


ENRICHER = Enricher(
    name="catalogue",
    description="Declared components with their aliases, roles, teams, clusters, hosts and calls.",
    inputs=(Input("catalogue").main(),),
    scope=Scope.TENANT,
    version="3",
    facts=facts,
)
