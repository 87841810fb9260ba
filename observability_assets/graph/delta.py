"""An enricher's facts for an hour: written as a delta, judged by the gate, and only then loaded."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, Triple, parse, serialize

from observability_assets.graph.context import graph_files, violations_in
from ontology.gate import Violation
from ontology.iri import mint
from ontology.vocabulary import CORR, HARVEST, PROV, RDF, TL, moment
from resources.config.clock import HOUR, iso
from resources.graph.store import GRAPH_SUFFIX
from resources.lake.partition import UNDATED, Partition, ValidationResult
from resources.lake.tenant import Tenant

FACTS_SUFFIX = "_facts"
VIOLATIONS_KEPT = 20


class Refused(Exception):
    """The delta has no passing verdict."""


def write(enricher: str, partition: Partition, facts: Iterable[Triple], inputs: Sequence[Path]) -> Path:
    # Sorted, so that the same facts always make the same file.
    lines = sorted({f"{fact} .\n" for fact in facts})
    return partition.publish_text(enricher + FACTS_SUFFIX, "".join(lines), ".nt", len(lines), inputs)


def judge(enricher: str, tenant: Tenant, partition: Partition) -> ValidationResult | None:
    with partition.locked():
        delta = partition.file(enricher + FACTS_SUFFIX)
        if not delta:
            return None
        known = graph_files([tenant.undated], but=enricher)
        return record(enricher, partition, delta, violations_in(delta.read_text(encoding="utf-8"), known))


def record(enricher: str, partition: Partition, delta: Path, found: Sequence[Violation]) -> ValidationResult:
    verdict = ValidationResult(delta=delta.name, passed=not found, violations=list(map(str, found[:VIOLATIONS_KEPT])))
    with partition.editing() as manifest:
        manifest.verdicts[enricher] = verdict
    return verdict


def load(enricher: str, tenant: Tenant, partition: Partition) -> Path | None:
    """Replace the hour's named graph. Dagster's check blocks only within a run, so the verdict is read here too."""
    with partition.locked():
        return _load(enricher, tenant, partition)


def _load(enricher: str, tenant: Tenant, partition: Partition) -> Path | None:
    started = datetime.now(UTC)
    manifest = partition.manifest()
    delta, verdict = manifest.current(enricher + FACTS_SUFFIX), manifest.verdicts.get(enricher)
    if not delta:
        return None
    if not verdict or verdict.delta != delta.file:
        raise Refused(f"{delta.file} has not been through the SHACL check")
    if not verdict.passed:
        raise Refused(f"{delta.file} failed the SHACL check: {verdict.violations[0]}")
    if delta.file in manifest.rolled_back or partition.is_built(enricher + GRAPH_SUFFIX, [Path(delta.file)]):
        return partition.file(enricher + GRAPH_SUFFIX)
    hours = [] if partition.hour == UNDATED else [partition.hour]
    graph = mint(tenant.name, "graph", enricher, *map(iso, hours))
    run = mint(tenant.name, "run", enricher, *map(iso, hours), Path(delta.file).stem)
    about_run: list[tuple[NamedNode, NamedNode | Literal]] = [
        (RDF.type, HARVEST.Run),
        (RDF.type, PROV.Activity),
        (HARVEST.enricher, Literal(enricher)),
        (HARVEST.version, Literal(version("ontoscope"))),
        *((HARVEST.hour, moment(hour)) for hour in hours),
        (HARVEST.triples, Literal(delta.rows)),
        (PROV.startedAtTime, moment(started)),
        (PROV.endedAtTime, moment(datetime.now(UTC))),
        *((PROV.used, mint(tenant.name, "file", name)) for name in delta.inputs),
    ]
    source = partition.path(delta)
    facts = [quad.triple for quad in parse(path=source, format=RdfFormat.N_TRIPLES)]
    facts += [triple for hour in hours for triple in _hour_node(tenant.name, hour, facts)]
    quads = [
        *(Quad(fact.subject, fact.predicate, fact.object, graph) for fact in facts),
        *(Quad(run, predicate, value, graph) for predicate, value in about_run),
        Quad(graph, PROV.wasGeneratedBy, run, graph),
    ]
    draft = partition.draft()
    serialize(quads, draft, RdfFormat.N_QUADS)
    return partition.publish(enricher + GRAPH_SUFFIX, draft, ".nq", delta.rows, [source])


def _hour_node(tenant: str, hour: datetime, facts: Sequence[Triple]) -> list[Triple]:
    node = mint(tenant, "hour", iso(hour))
    about = [
        Triple(node, RDF.type, TL.Hour),
        Triple(node, TL.start, moment(hour)),
        Triple(node, TL.end, moment(hour + HOUR)),
    ]
    return about + [Triple(fact.subject, TL.during, node) for fact in facts if fact.predicate == CORR.at]
