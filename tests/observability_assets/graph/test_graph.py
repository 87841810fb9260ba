import pytest

from resources.config.errors import InputError
from resources.graph.store import GraphStore
from tests.building import refresh
from tests.telemetry import at, call, graph_of, land, series

HOSTILE = 'x"> . <urn:a> <urn:b> "\\\n{}'


def load(tenant, **tables):
    land(tenant, **tables)
    refresh(tenant, "topology_graph", "signals_graph")


def ask(tenant, sparql, as_of=None):
    return graph_of(tenant, as_of).rows(sparql)


def test_pods_resolve_to_services_and_nodes(tenant):
    load(tenant, metrics=series("cart-7d9f8c6b5-x2x4k", "cpu", [1] * 70, node="n1"))
    query = "SELECT ?s ?n { ?pod a ops:Pod ; ops:instanceOf/ops:name ?s ; ops:runsOn/ops:name ?n }"
    assert ask(tenant, query) == [("cart", "n1")]


def test_each_enricher_and_hour_has_a_graph_with_its_run(tenant):
    load(tenant, metrics=series("web", "cpu", [1] * 70))
    query = "SELECT ?e (COUNT(?g) AS ?n) { GRAPH ?g { ?g prov:wasGeneratedBy [ harvest:enricher ?e ] } } GROUP BY ?e"
    assert dict(ask(tenant, query)) == {"topology": "2", "signals": "2"}
    assert len(ask(tenant, "SELECT DISTINCT ?start { [] a corr:Observation ; tl:during/tl:start ?start }")) == 2


def test_as_of_hides_what_was_not_yet_known(tenant):
    load(
        tenant, spans=call(5, "web", "cart") + call(40, "web", "late"), metrics=series("db", "cpu", [4] * 30 + [90] * 3)
    )
    everything = "SELECT ?o { ?s ?p ?o }"
    assert {("late",), ("cpu 4 → 90",)} <= set(ask(tenant, everything))
    assert not {("late",), ("cpu 4 → 90",)} & set(ask(tenant, everything, at(30.5)))
    assert ask(tenant, "SELECT ?n { ?a ops:calls/ops:name ?n }", at(30.5)) == [("cart",)]
    assert ask(tenant, "SELECT ?s { ?x a metric:Anomaly ; corr:summary ?s }", at(31)) == [("cpu 4 → 90",)]


def test_a_name_stays_text(tenant):
    load(tenant, metrics=series(HOSTILE, "cpu", [1]))
    assert ask(tenant, "SELECT ?n { ?c ops:name ?n }") == [(HOSTILE,)]


def test_a_query_sees_one_tenant(lake):
    for name in ("a", "b"):
        load(lake.tenant_to_fill(name), metrics=series(f"web of {name}", "cpu", [1]))
    assert ask(lake.tenant("a"), "SELECT ?n { GRAPH ?g { ?c ops:name ?n } }") == [("web of a",)]


@pytest.mark.parametrize("sparql", ["SELECT * { sErViCe <urn:x> { ?s ?p ?o } }", "DELETE WHERE { ?s ?p ?o }", "SELECT"])
def test_only_local_reads_are_run(tenant, sparql):
    with pytest.raises(InputError, match="the query is not valid"):
        GraphStore([]).query(sparql)


def test_the_word_service_is_allowed_anywhere_else(tenant):
    assert GraphStore([]).query('ASK { ops:Service rdfs:label ?service FILTER (?service = "service") }')
