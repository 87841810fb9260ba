"""A delta is judged together with what the graph already says of its nodes, and by the tenant's own shapes too."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pyoxigraph import Literal, RdfFormat, parse

from ontology.gate import Violation, by_pyshacl, violations
from ontology.vocabulary import K8S, RDF, RDFS

# A tenant's own Turtle is loaded as an enricher whose name begins with this.
OWN = "own-"
_SHACL = "http://www.w3.org/ns/shacl#"


@dataclass(frozen=True)
class _Known:
    # Each node's types and literals, as N-Triples.
    about: Mapping[str, list[str]]
    # Each node's links to others and from others: the other node, and the statement.
    outgoing: Mapping[str, list[tuple[str, str]]]
    incoming: Mapping[str, list[tuple[str, str]]]
    class_tree: str
    shapes: str


def violations_in(triples: str, graphs: Iterable[Path]) -> list[Violation]:
    """`triples` has one N-Triples statement on each line."""
    known = list(map(_read, graphs))
    statements = [line.split(" ", 3) for line in triples.split("\n") if line]
    subjects = {statement[0] for statement in statements}
    nodes = subjects | {statement[2] for statement in statements}
    data = triples + "".join(each.class_tree for each in known)
    found = violations(data + _descriptions(nodes, known))
    # Only a tenant's own shapes ask for links that a delta does not state.
    if shapes := "".join(each.shapes for each in known):
        nodes, links = _linked(nodes, known)
        found = sorted({*found, *by_pyshacl(data + links + _descriptions(nodes, known), shapes)})
    # What is wrong with a node that is only mentioned or linked is not this delta's fault.
    return [each for each in found if f"<{each.node}>" in subjects or f"<{each.node}>" not in nodes]


def finding_shapes(graphs: Iterable[Path]) -> str:
    """The tenant's shapes, if any of them reports findings."""
    shapes = "".join(_read(path).shapes for path in graphs)
    return shapes if str(K8S.finding) in shapes else ""


def _descriptions(nodes: set[str], known: Sequence[_Known]) -> str:
    return "".join(line for each in known for node in nodes & each.about.keys() for line in each.about[node])


def _linked(nodes: set[str], known: Sequence[_Known]) -> tuple[set[str], str]:
    """Those nodes, what links to them, and all that they lead to. Then those links."""
    links = [link for each in known for node in nodes for link in each.incoming.get(node, ())]
    reached, queue = set(nodes), list(nodes)
    for node in queue:
        links += (onward := [link for each in known for link in each.outgoing.get(node, ())])
        queue += (new := {other for other, _ in onward} - reached)
        reached |= new
    return reached | {other for other, _ in links}, "".join(line for _, line in links)


@lru_cache(maxsize=32)
def _read(path: Path) -> _Known:
    about, outgoing, incoming = defaultdict(list), defaultdict(list), defaultdict(list)
    tree, quads = [], list(parse(path=path, format=RdfFormat.N_QUADS))
    for quad in quads:
        subject, line = str(quad.subject), f"{quad.triple} .\n"
        if quad.predicate == RDFS.subClassOf:
            tree.append(line)
        elif quad.predicate == RDF.type or isinstance(quad.object, Literal):
            about[subject].append(line)
        else:
            outgoing[subject].append((str(quad.object), line))
            incoming[str(quad.object)].append((subject, line))
    has_shapes = path.name.startswith(OWN) and any(quad.predicate.value.startswith(_SHACL) for quad in quads)
    shapes = "".join(f"{quad.triple} .\n" for quad in quads) if has_shapes else ""
    return _Known(about, outgoing, incoming, "".join(tree), shapes)
