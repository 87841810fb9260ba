"""Where a fact came from, and undoing the run that loaded it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import unquote

from pyoxigraph import Literal, NamedNode

from ontology.iri import mint
from ontology.vocabulary import CORR, OPS, RDF, SLACK
from resources.config.clock import LATEST, parse_time
from resources.config.errors import InputError
from resources.graph.named import FACTS_SUFFIX, GRAPH_SUFFIX, INCIDENT_PREFIX, NamedGraph, all_graphs
from resources.graph.store import GraphStore
from resources.lake.database import named_text
from resources.lake.partition import UNDATED, Manifest, Place, incident_place
from resources.lake.tenant import Tenant
from resources.telemetry import audit

MAX_LOADS = 20
MAX_TRIPLES = 200


@dataclass(frozen=True)
class Origin:
    fact: str
    run: str
    enricher: str
    version: str
    loaded: str
    triples: int
    # The files that were ingested.
    sources: list[str]


@dataclass(frozen=True)
class Statement:
    s: str
    p: str
    o: str
    is_iri: bool


@dataclass(frozen=True)
class Fact:
    iri: str
    summary: str
    triples: list[Statement]
    total_triples: int
    # Those with no date, and then the newest first.
    loads: list[Origin]
    total_loads: int


@dataclass(frozen=True)
class SourceFile:
    table: str
    path: str
    rows: int


def fact_named(tenant: Tenant, hours: Iterable[datetime], iri: str) -> Fact | None:
    """What the graph says of it, and the loads that say so."""
    try:
        subject = NamedNode(iri)
    except ValueError:
        raise InputError(f"{iri!r} is not an IRI") from None
    # An N-Quads line begins with its subject, so the graphs that have it are found without parsing any.
    stating = [each for each in all_graphs(tenant, hours) if f"\n{subject} ".encode() in b"\n" + each.path.read_bytes()]
    if not (graphs := sorted(stating, key=lambda each: each.hour or LATEST, reverse=True)[:MAX_LOADS]):
        return None
    (store := GraphStore(graphs)).ask_about({RDF.subject: subject})
    rows = store.rows(named_text(__package__, "statements.rq"))
    triples = [Statement(s, p, o, is_iri == "true") for s, p, o, is_iri in rows]
    summary = next((each.o for each in triples if NamedNode(each.p) in (CORR.summary, SLACK.text, OPS.name)), "")
    found = {each.run: each for each in _with_sources(tenant, graphs, store.rows(named_text(__package__, "loads.rq")))}
    ordered = [found[each.run.value] for each in graphs if each.run.value in found]
    return Fact(iri, summary, triples[:MAX_TRIPLES], len(triples), ordered, len(stating))


def files_landed(tenant: Tenant, hours: Sequence[datetime], tables: Iterable[str]) -> list[SourceFile]:
    """What was ingested or received for those hours, in the order of the tables."""
    rows = Counter[tuple[str, str]]()
    for table in tables:
        for segment in (segment for hour in hours for segment in tenant.segments(table, hour)):
            rows[table, segment.source_path] += segment.rows
    return [SourceFile(table, path, count) for (table, path), count in rows.items()]


def origins(tenant: Tenant, hours: Iterable[datetime], wanted: str) -> list[Origin]:
    """Of every fact that has this IRI, or this text in one of its literals."""
    store = GraphStore(graphs := all_graphs(tenant, hours))
    store.ask_about({CORR.summary: Literal(wanted)})
    return _with_sources(tenant, graphs, store.rows(named_text(__package__, "origins.rq")))


def loads(tenant: Tenant, hours: Iterable[datetime]) -> list[Origin]:
    """Of each named graph as a whole."""
    graphs = all_graphs(tenant, hours)
    return _with_sources(tenant, graphs, GraphStore(graphs).rows(named_text(__package__, "loads.rq")))


def _with_sources(tenant: Tenant, graphs: Iterable[NamedGraph], rows: Iterable[tuple[str, ...]]) -> list[Origin]:
    found, by_run = [], {graph.run.value: graph for graph in graphs}
    for fact, run, enricher, version, loaded, triples in rows:
        sources = sorted(set(_sources(tenant.partition(by_run[run].place).manifest(), by_run[run].version.file)))
        found.append(Origin(fact, run, enricher, version, loaded, int(triples), sources))
    return found


def roll_back(tenant: Tenant, run: str) -> Place:
    """Restore the graph that the run replaced, and keep its facts from being loaded again."""
    dataset, place, facts = _parse(tenant, run)
    partition = tenant.partition(place)
    if not (loaded := tenant.version(dataset, place)) or loaded.inputs != [facts]:
        raise InputError(f"{run} is not the run behind a current graph; `ontoscope provenance` finds those")
    with partition.editing() as manifest:
        earlier = [version for version in manifest.versions[dataset] if version.inputs != [facts]]
        if not earlier and dataset in manifest.pruned:
            raise InputError(f"what was there before {run} is no longer kept")
        manifest.versions = {name: kept for name, kept in {**manifest.versions, dataset: earlier}.items() if kept}
        manifest.rolled_back.append(facts)
    audit.note(tenant, "load rolled back", run)
    return place


def allow_again(tenant: Tenant, run: str) -> Place:
    """The load is then stale, and its next build restores it."""
    _, place, facts = _parse(tenant, run)
    partition = tenant.partition(place)
    if facts not in partition.manifest().rolled_back:
        raise InputError(f"{run} has not been rolled back")
    with partition.editing() as manifest:
        manifest.rolled_back.remove(facts)
    audit.note(tenant, "rollback undone", run)
    return place


def _parse(tenant: Tenant, run: str) -> tuple[str, Place, str]:
    """A run's IRI holds its enricher, its hour if it has one, and its delta. Returns its graph, place and delta."""
    prefix = mint(tenant.name, "run").value + "/"
    enricher, *rest = (unquote(part) for part in run.removeprefix(prefix).split("/"))
    if not run.startswith(prefix) or len(rest) not in (1, 2):
        raise InputError(f"{run!r} is not a run of {tenant.name}; those begin with {prefix}")
    delta = rest[-1].rpartition("-")[0].removesuffix(FACTS_SUFFIX)
    # Only an incident's graph is named otherwise than its delta.
    if (incident := enricher.removeprefix(INCIDENT_PREFIX)) in tenant.incident_ids() and delta != enricher:
        return delta + GRAPH_SUFFIX, incident_place(incident), rest[-1] + ".nt"
    return enricher + GRAPH_SUFFIX, parse_time(rest[0]) if len(rest) == 2 else UNDATED, rest[-1] + ".nt"


def _sources(manifest: Manifest, file: str) -> Iterator[str]:
    yield from (segment.source_path for segment in manifest.segments if segment.file.endswith("/" + file))
    for version in (version for versions in manifest.versions.values() for version in versions if version.file == file):
        for earlier in version.inputs:
            yield from _sources(manifest, earlier)
