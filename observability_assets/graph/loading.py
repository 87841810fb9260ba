"""From a delta to its named graph, with the PROV-O run that loaded it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, Triple, parse

from ontology.iri import mint
from ontology.vocabulary import CORR, HARVEST, PROV, RDF, TL, moment
from resources.config.clock import HOUR, iso
from resources.graph.named import GraphName
from resources.lake.partition import Version

_RELEASE = Literal(version("ontoscope"))


def quads_of(name: GraphName, delta: Version, path: Path) -> Iterator[Quad]:
    graph, run, hours = name.iri, name.run_iri(delta.file), [name.hour] if name.hour else []
    about_run: list[tuple[NamedNode, NamedNode | Literal]] = [
        (RDF.type, HARVEST.Run),
        (RDF.type, PROV.Activity),
        (HARVEST.enricher, Literal(name.enricher)),
        (HARVEST.version, _RELEASE),
        *((HARVEST.hour, moment(hour)) for hour in hours),
        (HARVEST.triples, Literal(delta.rows)),
        *((PROV.used, mint(name.tenant, "file", file)) for file in delta.inputs),
    ]
    facts = [quad.triple for quad in parse(path=path, format=RdfFormat.N_TRIPLES)]
    facts += [triple for hour in hours for triple in _hour_node(name.tenant, hour, facts)]
    yield from (Quad(fact.subject, fact.predicate, fact.object, graph) for fact in facts)
    yield from (Quad(run, predicate, value, graph) for predicate, value in about_run)
    yield Quad(graph, PROV.wasGeneratedBy, run, graph)


def _hour_node(tenant: str, hour: datetime, facts: Sequence[Triple]) -> list[Triple]:
    node = mint(tenant, "hour", iso(hour))
    about = [
        Triple(node, RDF.type, TL.Hour),
        Triple(node, TL.start, moment(hour)),
        Triple(node, TL.end, moment(hour + HOUR)),
    ]
    return about + [Triple(fact.subject, TL.during, node) for fact in facts if fact.predicate == CORR.at]
