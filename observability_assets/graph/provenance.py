"""Where a fact came from, and undoing the run that loaded it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import unquote

from pyoxigraph import Literal

from observability_assets.graph import delta
from ontology.iri import mint
from ontology.vocabulary import CORR
from resources.config.clock import parse_time
from resources.config.errors import InputError
from resources.graph.store import GRAPH_SUFFIX, GraphStore
from resources.lake.database import named_text
from resources.lake.partition import UNDATED, Manifest
from resources.lake.tenant import Tenant
from resources.telemetry import audit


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


def origins(tenant: Tenant, hours: Iterable[datetime], wanted: str) -> list[Origin]:
    """Of every fact that has this IRI, or this text in one of its literals."""
    store = GraphStore(tenant, hours)
    store.ask_about({CORR.summary: Literal(wanted)})
    return _with_sources(tenant, store.rows(named_text(__package__, "origins.rq")))


def loads(tenant: Tenant, hours: Iterable[datetime]) -> list[Origin]:
    """Of each named graph as a whole."""
    return _with_sources(tenant, GraphStore(tenant, hours).rows(named_text(__package__, "loads.rq")))


def _with_sources(tenant: Tenant, rows: Iterable[tuple[str, ...]]) -> list[Origin]:
    found = []
    for fact, run, enricher, version, loaded, triples in rows:
        manifest = tenant.partition(_parse(tenant, run)[1]).manifest()
        sources = sorted(set(_sources(manifest, manifest.versions[enricher + GRAPH_SUFFIX][-1].file)))
        found.append(Origin(fact, run, enricher, version, loaded, int(triples), sources))
    return found


def roll_back(tenant: Tenant, run: str) -> datetime:
    """Restore the graph that the run replaced, and keep its facts from being loaded again. Returns its hour."""
    enricher, hour, facts = _parse(tenant, run)
    partition, dataset = tenant.partition(hour), enricher + GRAPH_SUFFIX
    if not (loaded := partition.manifest().current(dataset)) or loaded.inputs != [facts]:
        raise InputError(f"{run} is not the run behind a current graph; `ontoscope provenance` finds those")
    with partition.editing() as manifest:
        *earlier, _ = manifest.versions[dataset]
        if not earlier and dataset in manifest.pruned:
            raise InputError(f"what was there before {run} is no longer kept")
        manifest.versions = {name: kept for name, kept in {**manifest.versions, dataset: earlier}.items() if kept}
        manifest.rolled_back.append(facts)
    audit.note(tenant, "load rolled back", run)
    return hour


def allow_again(tenant: Tenant, run: str) -> datetime:
    enricher, hour, facts = _parse(tenant, run)
    partition = tenant.partition(hour)
    if facts not in partition.manifest().rolled_back:
        raise InputError(f"{run} has not been rolled back")
    with partition.editing() as manifest:
        manifest.rolled_back.remove(facts)
    with partition.locked():
        delta.load(enricher, tenant, partition)
    audit.note(tenant, "rollback undone", run)
    return hour


def _parse(tenant: Tenant, run: str) -> tuple[str, datetime, str]:
    """A run's IRI holds its enricher, its hour if it has one, and its delta."""
    prefix = mint(tenant.name, "run").value + "/"
    parts = [unquote(part) for part in run.removeprefix(prefix).split("/")]
    if not run.startswith(prefix) or len(parts) not in (2, 3):
        raise InputError(f"{run!r} is not a run of {tenant.name}; those begin with {prefix}")
    return parts[0], parse_time(parts[1]) if len(parts) == 3 else UNDATED, parts[-1] + ".nt"


def _sources(manifest: Manifest, file: str) -> Iterator[str]:
    yield from (segment.source_path for segment in manifest.segments if segment.file.endswith("/" + file))
    for version in (version for versions in manifest.versions.values() for version in versions if version.file == file):
        for earlier in version.inputs:
            yield from _sources(manifest, earlier)
