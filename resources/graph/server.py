"""A tenant's whole graph in an Oxigraph server, for questions over long ranges. The files remain the truth."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import httpx
from pyoxigraph import (
    Literal,
    NamedNode,
    Quad,
    QueryBoolean,
    QueryResultsFormat,
    QuerySolutions,
    QueryTriples,
    RdfFormat,
    Store,
    parse,
    parse_query_results,
    serialize,
)

from ontology.iri import mint
from ontology.vocabulary import ONTOLOGY, PREFIXES
from resources.config.clock import Window
from resources.config.errors import InputError
from resources.graph.named import all_graphs
from resources.graph.store import ONTOLOGY_GRAPH, GraphStore
from resources.graph.syntax import check_query
from resources.lake.tenant import Tenant

TIMEOUT_SECONDS = 600
# Says which file each graph came from, so a server that was emptied is filled again.
_CONTENTS, _FROM = NamedNode("urn:ontoscope:index"), NamedNode("urn:ontoscope:index#file")


def query(
    tenant: Tenant, sparql: str, window: Window | None, as_of: datetime | None
) -> QuerySolutions | QueryBoolean | QueryTriples:
    """A user's query. The server has only the whole graph, so any other question is answered from the files."""
    # Before any hour is loaded, so that a mistake is told at once.
    check_query(sparql)
    if window or as_of or not tenant.settings.oxigraph_url:
        return GraphStore(all_graphs(tenant, tenant.hours(window)), as_of).query(sparql)
    synchronise(tenant)
    declared = "".join(f"PREFIX {name}: <{base}> " for name, base in PREFIXES.items())
    with _server(tenant) as server:
        found = _ask(server, declared + sparql)
    if "sparql-results" in found.headers["Content-Type"]:
        return parse_query_results(found.content, QueryResultsFormat.JSON)
    (triples := Store()).load(found.content, RdfFormat.N_TRIPLES)
    return triples.query("CONSTRUCT WHERE { ?s ?p ?o }")


def synchronise(tenant: Tenant, anew: bool = False) -> None:
    """Only the graphs that have changed are sent."""
    wanted = {graph.version.file: graph for graph in all_graphs(tenant, tenant.hours())}
    with tenant.undated.locked("graph-index"), _server(tenant) as server:
        rows = _ask(server, f"SELECT ?graph ?file {{ GRAPH {_CONTENTS} {{ ?graph {_FROM} ?file }} }}").json()
        held = {row["file"]["value"]: NamedNode(row["graph"]["value"]) for row in rows["results"]["bindings"]}
        if any(not graph.value.startswith(mint(tenant.name, "graph").value + "/") for graph in held.values()):
            raise InputError(f"the Oxigraph server of {tenant.name} holds another tenant; give each its own")
        for graph in (graph for file, graph in held.items() if anew or file not in wanted):
            _drop(server, graph)
        if anew or not held:
            _drop(server, ONTOLOGY_GRAPH)
            _add(server, [Quad(each.subject, each.predicate, each.object, ONTOLOGY_GRAPH) for each in ONTOLOGY])
        for file, named in wanted.items():
            if anew or file not in held:
                quads = [*parse(path=named.path, format=RdfFormat.N_QUADS), *named.load_times()]
                _add(server, quads, Quad(named.iri, _FROM, Literal(file), _CONTENTS))


def _add(server: httpx.Client, quads: list[Quad], *notes: Quad) -> None:
    """In one transaction. The default graph has each triple once, however many hours state it."""
    body = serialize([*quads, *(Quad(*each.triple) for each in quads), *notes], format=RdfFormat.N_QUADS)
    server.post("/store", content=body, headers={"Content-Type": RdfFormat.N_QUADS.media_type}).raise_for_status()


def _drop(server: httpx.Client, graph: NamedNode) -> None:
    update = f"""
        DELETE {{ ?s ?p ?o }} WHERE {{
            GRAPH {graph} {{ ?s ?p ?o }}
            FILTER NOT EXISTS {{ GRAPH ?other {{ ?s ?p ?o }} FILTER (?other != {graph}) }}
        }};
        DROP SILENT GRAPH {graph};
        DELETE WHERE {{ GRAPH {_CONTENTS} {{ {graph} ?p ?o }} }}"""
    server.post("/update", content=update, headers={"Content-Type": "application/sparql-update"}).raise_for_status()


def _ask(server: httpx.Client, sparql: str) -> httpx.Response:
    accepted = f"{QueryResultsFormat.JSON.media_type}, {RdfFormat.N_TRIPLES.media_type}"
    headers = {"Content-Type": "application/sparql-query", "Accept": accepted}
    return server.post("/query", content=sparql, headers=headers).raise_for_status()


@contextmanager
def _server(tenant: Tenant) -> Iterator[httpx.Client]:
    try:
        with httpx.Client(base_url=str(tenant.settings.oxigraph_url), timeout=TIMEOUT_SECONDS) as client:
            yield client
    except httpx.HTTPError as error:
        raise InputError(f"the Oxigraph server cannot be used: {str(error).splitlines()[0]}") from None
