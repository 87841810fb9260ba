from dataclasses import replace

import dagster as dg
import pytest
from pyoxigraph import Literal, NamedNode, Triple

from observability_assets.definitions import HOURLY_ASSETS, defs
from observability_assets.enrichers import signals
from observability_assets.enrichers.enricher import Enricher
from observability_assets.runs import assets_after, materialize
from ontology.vocabulary import CORR
from resources.config.errors import InputError
from resources.graph.store import GraphStore
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import HARVEST_JOB, key_of
from tests.telemetry import T0, at, land, series

COVERAGE = 'SELECT ?status { [] harvest:source "signals" ; harvest:status ?status ; corr:at ?at } ORDER BY ?at'
LOADED_HOURS = 'SELECT ?hour { [] harvest:enricher "signals" ; harvest:hour ?hour }'


def ask(tenant, sparql):
    return [row[0] for row in GraphStore(tenant, tenant.hours()).rows(sparql)]


def harvest(tenant):
    materialize(tenant, tenant.hours())


@pytest.fixture
def bad_first_hour(monkeypatch):
    """The signals enricher writes a severity of 7 in the first hour."""
    build = Enricher.build

    def spoilt(enricher, tenant, partition):
        if enricher is signals.ENRICHER and partition.hour == T0:
            enricher = replace(enricher, facts=lambda *_: [Triple(NamedNode("urn:bad"), CORR.severity, Literal(7))])
        return build(enricher, tenant, partition)

    monkeypatch.setattr(Enricher, "build", spoilt)


def test_every_need_is_an_asset_and_every_asset_is_described():
    dg.Definitions.validate_loadable(defs)
    specs = [spec for asset in defs.assets for spec in asset.specs]
    assert {dep.asset_key for spec in specs for dep in spec.deps} <= {spec.key for spec in specs}
    assert [spec.key for spec in specs if not spec.description or spec.group_name == "default"] == []


def test_a_bad_delta_fails_its_check_is_never_loaded_and_leaves_coverage_partial(tenant, bad_first_hour):
    land(tenant, metrics=series("web", "cpu", [4] * 10))
    with open_instance(tenant.home) as instance:
        key = key_of("shop", T0)
        whole = defs.resolve_job_def(HARVEST_JOB).execute_in_process(
            instance=instance, partition_key=key, raise_on_error=False
        )
        alone = dg.materialize(
            HOURLY_ASSETS,
            selection="signals_graph",
            instance=instance,
            resources=defs.resources,
            partition_key=key,
            raise_on_error=False,
        )
    failed = [check.asset_key.to_user_string() for check in whole.get_asset_check_evaluations() if not check.passed]
    assert failed == ["signals_facts"]
    assert "failed the SHACL check" in alone.get_step_failure_events()[0].step_failure_data.error.message
    assert ask(tenant, "SELECT ?p { <urn:bad> ?p ?o }") == []
    assert ask(tenant, COVERAGE) == ["partial"]
    assert ask(tenant, "SELECT ?name { [] ops:name ?name }") == ["web"]


def test_one_bad_hour_does_not_cost_the_others_their_load(tenant, bad_first_hour):
    land(tenant, metrics=series("web", "cpu", [4] * 70))
    with pytest.raises(InputError, match="signals_facts failed its shacl check"):
        harvest(tenant)
    assert ask(tenant, LOADED_HOURS) == [f"{at(60):%Y-%m-%dT%H:%M:%SZ}"]
    assert ask(tenant, COVERAGE) == ["partial", "ok"]


def test_a_rerun_replaces_and_never_duplicates(tenant):
    everything = "SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o } }"
    land(tenant, metrics=series("web", "cpu", [4] * 30 + [90] * 3))
    harvest(tenant)
    before = tenant.partition(T0).manifest(), ask(tenant, everything)
    harvest(tenant)
    assert (tenant.partition(T0).manifest(), ask(tenant, everything)) == before
    land(tenant, metrics=series("db", "cpu", [4] * 33))
    harvest(tenant)
    assert len(ask(tenant, 'SELECT ?run { ?run harvest:enricher "topology" }')) == 1
    assert sorted(ask(tenant, "SELECT ?name { [] ops:name ?name }")) == ["db", "web"]


def test_scattered_hours_share_one_run_and_each_is_recorded(tenant):
    land(tenant, changes=[{"time": at(120 * n), "summary": "restart"} for n in range(6)])
    materialize(tenant, tenant.hours(), assets_after(tenant, ["changes"], tenant.hours()))
    with open_instance(tenant.home) as instance:
        assert instance.get_runs_count() == 1
        assert instance.get_materialized_partitions(dg.AssetKey("changes_graph")) == {
            key_of("shop", h) for h in tenant.hours()
        }
        assert instance.get_materialized_partitions(dg.AssetKey("signals")) == set()
    assert len(ask(tenant, "SELECT ?change { ?change code:kind [] }")) == 6
