"""The SHACL gate."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import pyshacl
from rdflib import RDFS, SH, Graph

from ontology.vocabulary import shorten


@dataclass(frozen=True, order=True)
class Violation:
    node: str
    path: str
    rule: str
    message: str

    def __str__(self) -> str:
        return f"{self.node} {self.path} ({self.rule}): {self.message}"


def violations(triples: str) -> list[Violation]:
    """What the shapes find wrong in an N-Triples text."""
    data = Graph().parse(data=triples, format="nt")
    # The class tree, and no inference: inferring from a property's range would make a misspelt name a component.
    data += _turtle("ops.ttl").triples((None, RDFS.subClassOf, None))
    _, report, _ = pyshacl.validate(data, shacl_graph=_turtle("shapes.ttl"), inference="none")
    return sorted(
        Violation(
            node=str(report.value(result, SH.focusNode)),
            path=shorten(str(report.value(result, SH.resultPath) or "")),
            rule=report.value(result, SH.sourceConstraintComponent).fragment.removesuffix("ConstraintComponent"),
            message=str(report.value(result, SH.resultMessage)),
        )
        for result in report.objects(None, SH.result)
    )


@cache
def _turtle(name: str) -> Graph:
    return Graph().parse(data=files("ontology").joinpath(name).read_bytes(), format="turtle")
