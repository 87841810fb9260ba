from importlib.resources import files

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyoxigraph import RdfFormat, Triple, parse

from ontology.gate import by_pyshacl, shapes_text, violations
from ontology.iri import mint
from ontology.vocabulary import ONTOLOGY, OPS, PREFIXES, RDF, RDFS

GOOD = """
<urn:cart> a ops:Service ; ops:name "cart" .
<urn:s> a metric:Anomaly ; corr:component <urn:cart> ; corr:severity 0.5 ; corr:family "cpu" ; corr:summary "high" ;
    corr:at "2024-05-17T09:00:00Z"^^xsd:dateTime ; corr:detectedAt "2024-05-17T09:01:00Z"^^xsd:dateTime .
<urn:db> a ops:Host ; ops:name "db1127" . <urn:cart> ops:runsOn <urn:db> .
<urn:e> a alert:Episode ;
    corr:at "2024-05-17T10:00:00Z"^^xsd:dateTime ; corr:detectedAt "2024-05-17T10:00:00Z"^^xsd:dateTime .
<urn:a> a alert:Firing ; alert:name "Down" ; alert:status "firing" ; alert:inEpisode <urn:e> ; corr:summary "down" ;
    corr:confidence 0.9 ; corr:linkedBy "catalogue" ;
    corr:at "2024-05-17T10:00:00Z"^^xsd:dateTime ; corr:detectedAt "2024-05-17T10:00:00Z"^^xsd:dateTime .
"""


def triples_of(turtle):
    header = "".join(f"@prefix {name}: <{base}> .\n" for name, base in PREFIXES.items())
    return [quad.triple for quad in parse(header + turtle, RdfFormat.TURTLE)]


def check(turtle):
    return violations("".join(f"{triple} .\n" for triple in triples_of(turtle)))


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


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        ("0.9", '"high"', ("urn:a", "corr:confidence", "Datatype")),
        ("0.9", "1.1", ("urn:a", "corr:confidence", "MaxInclusive")),
        ('"firing"', '"burning"', ("urn:a", "alert:status", "In")),
        ("runsOn <urn:db>", "runsOn <urn:bd>", ("urn:cart", "ops:runsOn", "Class")),
        ("a ops:Host ;", "", ("urn:db", "", "Or")),
    ],
)
def test_each_planted_fault_in_the_operations_record_is_named(right, wrong, expected):
    assert expected in {(v.node, v.path, v.rule) for v in check(GOOD.replace(right, wrong))}


TRIPLES = triples_of(GOOD)
NODES = sorted({triple.subject for triple in TRIPLES}, key=str)
TERMS = sorted({triple.subject for triple in ONTOLOGY}, key=str)
ODD_VALUES = [t.object for t in triples_of('<urn:x> <urn:y> -1, 2.5, 1e0, "", "x"@en, true, "soon"^^xsd:dateTime .')]
VALUES = st.sampled_from([*NODES, *(triple.object for triple in TRIPLES), *ODD_VALUES])
ADDED = st.one_of(
    st.builds(Triple, st.sampled_from(NODES), st.sampled_from([t for t in TERMS if "#" in t.value]), VALUES),
    st.builds(Triple, st.sampled_from(NODES), st.just(RDF.type), st.sampled_from(TERMS)),
)


@settings(max_examples=100, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(dropped=st.sets(st.sampled_from(TRIPLES), max_size=2), added=st.lists(ADDED, max_size=3))
def test_the_gate_finds_the_same_violations_as_pyshacl(dropped, added):
    text = "".join(f"{triple} .\n" for triple in [*TRIPLES, *added] if triple not in dropped)
    ours, theirs = violations(text), by_pyshacl(text, shapes_text())
    # SHACL says that values which cannot be compared are out of order. pyshacl lets some of them pass.
    mistyped = {each.node for each in theirs if each.rule == "Datatype"}
    assert [v for v in ours if v in theirs or v.rule != "LessThanOrEquals" or v.node not in mistyped] == theirs


def test_each_namespace_has_terms():
    ours = {base for base in PREFIXES.values() if base.startswith("urn:ontoscope:")}
    assert {term.value.split("#")[0] + "#" for term in TERMS} == ours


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
