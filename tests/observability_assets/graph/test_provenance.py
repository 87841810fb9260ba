import pytest

from observability_assets.enrichers.coverage import of_record
from observability_assets.graph import own_turtle
from observability_assets.graph.provenance import allow_again, origins, roll_back
from resources.config.errors import InputError
from tests.building import refresh
from tests.telemetry import at, land_texts, prepare_for_ranking, select, series, window

EVERYTHING = "SELECT ?g ?s ?p ?o { GRAPH ?g { ?s ?p ?o } }"
CART = "<urn:ontoscope:id/shop/component/cart>"
SHAPE = """@prefix sh: <http://www.w3.org/ns/shacl#> .
<urn:Ticketed> a sh:NodeShape ; sh:targetClass code:Deployment ;
    sh:property [ sh:path corr:ticket ; sh:minCount 1 ; sh:message "Cite a ticket." ] ."""


def change(tenant, summary):
    land_texts(tenant, "changes", {f"{summary}.csv": f"time,summary\n{at(1)},{summary}\n"})
    prepare_for_ranking(tenant)
    return origins(tenant, tenant.hours(), summary)[0]


def test_a_fact_leads_back_to_its_run_and_its_file(tenant):
    origin = change(tenant, "first")
    assert (origin.enricher, [source.split("/")[-1] for source in origin.sources]) == ("changes", ["first.csv"])
    assert origins(tenant, tenant.hours(), origin.fact) == [origin]


def test_a_rollback_restores_exactly_what_was_there_and_outlasts_a_rerun(tenant):
    change(tenant, "first")
    before = select(tenant, EVERYTHING)
    run = change(tenant, "second").run
    roll_back(tenant, run)
    prepare_for_ranking(tenant)
    assert select(tenant, EVERYTHING) == before
    assert of_record(tenant, "changes", window(0, 60)).note == "its newest load was rolled back"
    with pytest.raises(InputError, match="not the run behind a current graph"):
        roll_back(tenant, run)
    allow_again(tenant, run)
    prepare_for_ranking(tenant)
    assert origins(tenant, tenant.hours(), "second")[0].run == run


def test_rolling_back_the_first_run_leaves_nothing_and_one_too_old_is_refused(tenant):
    roll_back(tenant, change(tenant, "first").run)
    assert select(tenant, "SELECT ?s { ?s code:kind [] }") == []
    runs = [change(tenant, name).run for name in ("two", "three", "four", "five")]
    roll_back(tenant, runs[3])
    roll_back(tenant, runs[2])
    with pytest.raises(InputError, match="no longer kept"):
        roll_back(tenant, runs[1])


def test_own_turtle_is_judged_with_what_the_graph_says_and_then_joins_it(tenant, tmp_path):
    prepare_for_ranking(tenant, catalogue=[{"name": "cart", "kind": "service"}])
    (path := tmp_path / "mine.ttl").write_text(
        f'<urn:Queue> rdfs:subClassOf ops:Service . <urn:q> a <urn:Queue> ; ops:name "orders" ; ops:calls {CART} .'
    )
    assert [each.path for each in own_turtle.validate(path)] == ["ops:calls"]
    assert own_turtle.add(path, tenant) == []
    refresh(tenant, "extensions_graph")
    assert select(tenant, "SELECT ?name { [] a <urn:Queue> ; ops:calls/ops:name ?name }", as_of=at(0)) == [("cart",)]
    path.write_text(f'{CART} ops:name "trolley" .')
    assert [each.rule for each in own_turtle.add(path, tenant)] == ["MaxCount"]


def test_a_tenants_own_shape_joins_its_gate_alone(lake, tmp_path):
    (path := tmp_path / "rules.ttl").write_text(SHAPE)
    strict, other = lake.tenant_to_fill("strict"), lake.tenant_to_fill("other")
    assert own_turtle.add(path, strict) == []
    assert change(other, "deploy")
    with pytest.raises(IndexError):
        change(strict, "deploy")
    assert "Cite a ticket." in strict.refusal("changes_graph", at(0))


def test_a_shape_about_a_link_sees_the_catalogues_links(tenant, tmp_path):
    (path := tmp_path / "owners.ttl").write_text(
        """@prefix sh: <http://www.w3.org/ns/shacl#> .
        <urn:Owned> a sh:NodeShape ; sh:targetClass ops:Service ;
            sh:property [ sh:path ops:ownedBy ; sh:minCount 1 ] ."""
    )
    prepare_for_ranking(tenant, catalogue=[{"name": "cart", "kind": "service", "team": "shop"}])
    assert own_turtle.add(path, tenant) == []
    prepare_for_ranking(tenant, metrics=series("cart", "cpu", [1]))
    assert (tenant.refusal("topology_graph", at(0)), bool(tenant.file("topology_graph", at(0)))) == ("", True)
    prepare_for_ranking(tenant, metrics=series("orphan", "cpu", [1]))
    assert "orphan" in tenant.refusal("topology_graph", at(0))
