from importlib.resources import files

import pytest
from pyoxigraph import RdfFormat, parse

from ontology.gate import violations
from ontology.iri import mint
from ontology.vocabulary import ONTOLOGY, OPS, PREFIXES, RDFS

GOOD = """
<urn:cart> a ops:Service ; ops:name "cart" .
<urn:s> a metric:Anomaly ; corr:component <urn:cart> ; corr:severity 0.5 ; corr:family "cpu" ; corr:summary "high" ;
    corr:at "2024-05-17T09:00:00Z"^^xsd:dateTime ; corr:detectedAt "2024-05-17T09:01:00Z"^^xsd:dateTime .
"""


def check(turtle):
    header = "".join(f"@prefix {name}: <{base}> .\n" for name, base in PREFIXES.items())
    return violations("".join(f"{quad.triple} .\n" for quad in parse(header + turtle, RdfFormat.TURTLE)))


def test_a_well_formed_signal_passes():
    assert check(GOOD) == []


@pytest.mark.parametrize(
    ("right", "wrong", "path", "rule"),
    [
        ("0.5", "1.5", "corr:severity", "MaxInclusive"),
        ("0.5", '"high"', "corr:severity", "Datatype"),
        ('"cpu"', '"gpu"', "corr:family", "In"),
        ("component <urn:cart>", "component <urn:cratt>", "corr:component", "Class"),
        ("a metric:Anomaly ;", "", "", "Class"),
        ('corr:at "2024-05-17T09:00:00Z"^^xsd:dateTime ;', "", "corr:at", "MinCount"),
        ("09:01:00", "08:59:00", "corr:at", "LessThanOrEquals"),
    ],
)
def test_each_planted_fault_is_named(right, wrong, path, rule):
    assert ("urn:s", path, rule) in {(v.node, v.path, v.rule) for v in check(GOOD.replace(right, wrong))}


def test_every_term_is_labelled_and_commented():
    terms = {triple.subject for triple in ONTOLOGY}
    for predicate in (RDFS.label, RDFS.comment):
        assert {triple.subject for triple in ONTOLOGY if triple.predicate == predicate} == terms


def test_shapes_use_only_defined_terms():
    shapes = parse(files("ontology").joinpath("shapes.ttl").read_bytes(), RdfFormat.TURTLE)
    used = {quad.object for quad in shapes if str(quad.object).startswith("<urn:ontoscope:")}
    assert {term for term in used if "shape#" not in term.value} <= {triple.subject for triple in ONTOLOGY}


def test_an_undefined_term_cannot_be_written():
    with pytest.raises(AttributeError, match=r"not in ops\.ttl"):
        _ = OPS.runsOnn


def test_different_names_never_share_an_iri():
    names = [
        ("a", "a_b"),
        ("a", "a-b"),
        ("a", "a b"),
        ("a", "a%20b"),
        ("a", "a/b"),
        ("a", "a", "b"),
        ("a", "支付"),
        ("b", "a_b"),
    ]
    assert len({mint(tenant, "service", *rest) for tenant, *rest in names}) == len(names)
