from tests.building import refresh
from tests.telemetry import at, graph_of, prepare_for_ranking, series

HOPS = """SELECT ?suspect ?reason ?from ?to {
    [] rca:rank 1 ; rca:suspect/ops:name ?suspect ; rca:reason ?reason ;
       rca:chain/rca:hop [ rca:cause/corr:summary ?from ; rca:effect/corr:summary ?to ] }"""


def test_a_chain_along_a_declared_call_is_stored_and_known_only_afterwards(tenant):
    metrics = series("db", "cpu", [4] * 30 + [90] * 4) + series("web", "latency", [1] * 31 + [9] * 3)
    prepare_for_ranking(tenant, metrics=metrics, catalogue=[{"name": "web", "kind": "service", "calls": "db"}])
    refresh(tenant, "hypotheses_graph")
    assert graph_of(tenant).rows(HOPS) == [("db", "cpu", "cpu 4 → 90", "latency 1 → 9")]
    earlier = graph_of(tenant, as_of=at(30))
    assert earlier.rows("SELECT ?s { ?s ?p ?o FILTER STRSTARTS(STR(?p), STR(rca:)) }") == []
    assert earlier.rows("SELECT ?a ?b { [] ops:name ?a ; ops:calls/ops:name ?b }") == [("web", "db")]
