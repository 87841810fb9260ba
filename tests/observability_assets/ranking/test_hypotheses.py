from observability_assets.ranking import hourly, hypotheses
from resources.graph.store import GraphStore
from tests.telemetry import T0, at, load_graph, prepare_for_ranking, series, sweep_hours

HOPS = """SELECT ?suspect ?reason ?from ?to {
    [] rca:rank 1 ; rca:suspect/ops:name ?suspect ; rca:reason ?reason ;
       rca:chain/rca:hop [ rca:cause/corr:summary ?from ; rca:effect/corr:summary ?to ] }"""


def test_a_chain_along_a_declared_call_is_stored_and_known_only_afterwards(tenant):
    metrics = series("db", "cpu", [4] * 30 + [90] * 4) + series("web", "latency", [1] * 31 + [9] * 3)
    prepare_for_ranking(tenant, metrics=metrics, catalogue=[{"name": "web", "kind": "service", "calls": "db"}])
    sweep_hours(tenant)
    hourly.build(tenant, tenant.partition(T0))
    load_graph(tenant, [hypotheses.ENRICHER], [T0])
    assert GraphStore(tenant, [T0]).rows(HOPS) == [("db", "cpu", "cpu 4 → 90", "latency 1 → 9")]
    earlier = GraphStore(tenant, [T0], as_of=at(30))
    assert earlier.rows("SELECT ?s { ?s ?p ?o FILTER STRSTARTS(STR(?p), STR(rca:)) }") == []
    assert earlier.rows("SELECT ?a ?b { [] ops:name ?a ; ops:calls/ops:name ?b }") == [("web", "db")]
