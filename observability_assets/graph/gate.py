"""Facts reach the graph as two assets: a delta with a SHACL check, and a load that refuses a delta that fails it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import polars as pl
from pyoxigraph import Literal, RdfFormat, parse

from observability_assets.datasets.declaration import Check, CheckResult, Dataset, Input, Metadata, Output
from observability_assets.datasets.formats import PREVIEW_ROWS, QUADS, TRIPLES
from observability_assets.datasets.inputs import Inputs
from observability_assets.graph.context import violations_in
from observability_assets.graph.loading import quads_of
from observability_assets.graph.violations import explained, one_line
from observability_assets.lake.tables import TABLES, landed
from ontology.gate import Violation
from ontology.vocabulary import CORR
from resources.graph.named import FACTS_SUFFIX, GRAPH_SUFFIX, GraphName, graphs_of
from resources.lake.reader import Reader

MAX_VIOLATIONS_SHOWN = 20
CATALOGUE_GRAPH, EXTENSIONS_GRAPH = Input("catalogue_graph"), Input("extensions_graph")
# A delta is judged with what these say of its nodes, and by the shapes in them.
CONTEXT = (CATALOGUE_GRAPH, EXTENSIONS_GRAPH)


def gated(facts: Dataset, load_group: str = "graph", load_name: str = "") -> list[Dataset]:
    """`facts` builds triples, and is named `<enricher>_facts`. Returns it with its check, and its load."""
    enricher = facts.name.removesuffix(FACTS_SUFFIX)
    graph = enricher + GRAPH_SUFFIX
    context = tuple(each for each in CONTEXT if each.asset != graph)
    tables = [each.asset for each in facts.inputs if each.is_main and each.asset in TABLES]

    def check(inputs: Inputs) -> CheckResult:
        if not (delta := inputs.own_file()):
            return CheckResult(True)
        segments = [each for table in tables for each in inputs.segments(table, inputs.place)]
        if not (found := _violations(delta, context_files(inputs, but=enricher))):
            return CheckResult(True)
        sources = {inputs.segment_file(each, inputs.place): each.source_path for each in segments}
        rows = explained(found[:MAX_VIOLATIONS_SHOWN], delta, sources)
        return CheckResult(False, {"violations": pl.DataFrame(rows), "count": len(found)}, one_line(rows[0]))

    def load(inputs: Inputs) -> Output:
        ((delta, path),) = inputs.matching(facts.name, inputs.place).values()
        if found := _violations(path, context_files(inputs, but=enricher)):
            return Output(refusal=f"{delta.file} failed the SHACL check: {found[0]}")
        if inputs.is_rolled_back(facts.name, inputs.place):
            return Output(keep=True, metadata={"note": "the load of the newest facts was rolled back"})
        return Output(quads_of(GraphName(inputs.name, graph, inputs.place), delta, path))

    about = "The facts conform to Ontoscope's shapes and the tenant's own. If they do not, they are not loaded."
    return [
        replace(
            facts,
            inputs=(*facts.inputs, *context, *map(landed, tables)),
            schema=TRIPLES,
            kinds=("rdf",),
            checks=(Check("shacl", about, check, blocking=True),),
            describe=_how_linked,
        ),
        Dataset(
            load_name or graph,
            f"The checked {enricher.replace('_', ' ')} facts as a named graph, with its PROV-O run.",
            group=load_group,
            scope=facts.scope,
            stored_as=graph,
            inputs=(Input(facts.name).main().status(), *context),
            schema=QUADS,
            kinds=("rdf",),
            build=load,
            eager=facts.eager,
        ),
    ]


def context_files(reader: Reader, but: str = "") -> tuple[Path, ...]:
    names = (name for name in ("catalogue", "own-*") if name != but)
    return tuple(graph.path for name in names for graph in graphs_of(reader, name))


@lru_cache(maxsize=1024)
def _violations(delta: Path, context: tuple[Path, ...]) -> Sequence[Violation]:
    """The check and the load ask the same question. A file never changes, so its path stands for its content."""
    return violations_in(delta.read_text(encoding="utf-8"), context)


def _how_linked(inputs: Inputs) -> Metadata:
    counts = {CORR.linkedBy: Counter[str](), CORR.refusedName: Counter[str]()}
    for quad in parse(path=inputs.own_file(), format=RdfFormat.N_TRIPLES):
        if quad.predicate in counts and isinstance(quad.object, Literal):
            counts[quad.predicate][quad.object.value] += 1
    return {
        name: ", ".join(f"{value} {count}" for value, count in values.most_common(PREVIEW_ROWS))
        for name, values in zip(("linked by", "refused names"), counts.values(), strict=True)
        if values
    }
