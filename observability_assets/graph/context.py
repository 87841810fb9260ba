"""A delta is judged together with what the graph already says of its nodes, and by the tenant's own shapes too."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pyoxigraph import Literal, RdfFormat, parse

from ontology.gate import Violation, violations
from ontology.vocabulary import RDF, RDFS
from resources.graph.store import graphs_in, loaded_in
from resources.lake.partition import Partition

# A tenant's own Turtle is loaded as an enricher whose name begins with this.
OWN = "own-"
_SHACL = "http://www.w3.org/ns/shacl#"


@dataclass(frozen=True)
class _Known:
    # Each node's types and literals, as N-Triples. Its links would bring in nodes that are not being judged.
    about: Mapping[str, list[str]]
    class_tree: str
    shapes: str


def graph_files(partitions: Iterable[Partition], but: str = "") -> list[Path]:
    others = [(each, loaded_in(each) - {but}) for each in partitions]
    return [path for partition, names in others if names for path in graphs_in(partition, names).values()]


def violations_in(triples: str, graphs: Iterable[Path]) -> list[Violation]:
    """`triples` has one N-Triples statement on each line."""
    known = list(map(_read, graphs))
    statements = [line.split(" ", 3) for line in triples.split("\n") if line]
    subjects = {statement[0] for statement in statements}
    mentioned = subjects | {statement[2] for statement in statements}
    context = "".join(line for each in known for node in mentioned & each.about.keys() for line in each.about[node])
    found = violations(
        triples + context + "".join(each.class_tree for each in known), "".join(each.shapes for each in known)
    )
    # What is wrong with a node that is only mentioned is not this delta's fault.
    return [each for each in found if f"<{each.node}>" in subjects or f"<{each.node}>" not in mentioned]


@lru_cache(maxsize=32)
def _read(path: Path) -> _Known:
    about, tree, quads = defaultdict(list), [], list(parse(path=path, format=RdfFormat.N_QUADS))
    for quad in quads:
        if quad.predicate == RDFS.subClassOf:
            tree.append(f"{quad.triple} .\n")
        elif quad.predicate == RDF.type or isinstance(quad.object, Literal):
            about[str(quad.subject)].append(f"{quad.triple} .\n")
    has_shapes = path.name.startswith(OWN) and any(quad.predicate.value.startswith(_SHACL) for quad in quads)
    return _Known(about, "".join(tree), "".join(f"{quad.triple} .\n" for quad in quads) if has_shapes else "")
