"""The SHACL gate."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

import shifty

from ontology.vocabulary import K8S, ONTOLOGY, RDFS, shorten

if TYPE_CHECKING:
    from rdflib import Graph

# The class tree, and no inference: inferring from a property's range would make a misspelt name a component.
CLASS_TREE = "".join(f"{triple} .\n" for triple in ONTOLOGY if triple.predicate == RDFS.subClassOf)


class BadShapes(Exception):
    """A tenant's own shapes are not valid SHACL."""


@dataclass(frozen=True, order=True)
class Violation:
    node: str
    path: str
    rule: str
    message: str

    def __str__(self) -> str:
        return f"{self.node} {self.path} ({self.rule}): {self.message}"


@dataclass(frozen=True, order=True)
class ShapeFinding:
    node: str
    kind: str
    # SHACL's own word: Violation, Warning or Info.
    severity: str
    message: str


def violations(triples: str, own_shapes: str = "") -> list[Violation]:
    """What the shapes find wrong in an N-Triples text. `own_shapes` are a tenant's, in N-Triples too."""
    # As bytes, because a text would be taken for a path or an address if it looked like one.
    data, found = (CLASS_TREE + triples).encode(), []
    # Saying why costs twice as much as saying whether.
    if not _validator().validate_algebra(data, infer=False, graph_mode="data").conforms:
        found += _read(_validator().validate(data, infer=False, graph_mode="data")[1])
    return sorted({*found, *(by_pyshacl(triples, own_shapes) if own_shapes else [])})


def by_pyshacl(triples: str, shapes: str) -> list[Violation]:
    """Slow, but it has all of SHACL, and a tenant's own shapes may use any of it."""
    from rdflib import SH

    report, kinds = _report(triples, shapes)
    for result, shape in list(report.subject_objects(SH.sourceShape)):
        if shape in kinds:
            report.remove((None, SH.result, result))
    return _read(report)


def findings_in(triples: str, shapes: str) -> list[ShapeFinding]:
    """What does not fit the shapes that have a `k8s:finding`. Those refuse nothing."""
    from rdflib import SH

    report, kinds = _report(triples, shapes)
    found = {
        ShapeFinding(
            node=str(report.value(result, SH.focusNode)),
            kind=kinds[shape],
            severity=str(report.value(result, SH.resultSeverity)).rpartition("#")[2],
            message=str(report.value(result, SH.resultMessage)),
        )
        for result in report.objects(None, SH.result)
        if (shape := report.value(result, SH.sourceShape)) in kinds
    }
    return sorted(found)


def _report(triples: str, shapes: str) -> tuple["Graph", dict[object, str]]:
    """With the kind of each shape that reports findings."""
    import pyshacl
    from pyshacl.errors import ReportableRuntimeError, ValidationFailure
    from rdflib import SH, Graph, URIRef

    data, rules = Graph().parse(data=CLASS_TREE + triples, format="nt"), Graph().parse(data=shapes, format="turtle")
    kinds: dict[object, str] = {}
    for shape, kind in rules.subject_objects(URIRef(K8S.finding.value)):
        kinds |= dict.fromkeys(rules.transitive_objects(shape, SH.property), str(kind))
    try:
        report = pyshacl.validate(data, shacl_graph=rules, inference="none")[1]
    except (ReportableRuntimeError, ValidationFailure) as error:
        report = error
    if not isinstance(report, Graph):
        raise BadShapes(str(report).splitlines()[0])
    return report, kinds


def shapes_text() -> str:
    return files("ontology").joinpath("shapes.ttl").read_text(encoding="utf-8")


@cache
def _validator() -> shifty.PreparedValidator:
    return shifty.PreparedValidator(shapes_text().encode())


def _read(report: "Graph") -> list[Violation]:
    from rdflib import SH

    found = {
        Violation(
            node=str(report.value(result, SH.focusNode)),
            path=shorten(str(report.value(result, SH.resultPath) or "")),
            rule=str(report.value(result, SH.sourceConstraintComponent))
            .split("#")[-1]
            .removesuffix("ConstraintComponent"),
            message=str(report.value(result, SH.resultMessage)),
        )
        for result in report.objects(None, SH.result)
    }
    return sorted(found)
