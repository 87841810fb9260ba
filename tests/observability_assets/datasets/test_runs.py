"""What Dagster itself says after a run."""

import dagster as dg
import pytest

from observability_assets import on_demand, runs
from observability_assets.definitions import defs
from observability_assets.detection.signal import comparison_of
from observability_assets.graph import own_turtle
from observability_assets.lake import compaction
from observability_assets.ranking.window import Question
from observability_assets.registry import GRAPH
from resources.config.clock import iso
from resources.config.errors import InputError
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import HARVEST_JOB, key_of
from tests import building
from tests.servers import stand_in
from tests.telemetry import T0, at, land, land_file, select, series, window, with_source

AUTHOR_NEEDED = """@prefix sh: <http://www.w3.org/ns/shacl#> .
<urn:Authored> a sh:NodeShape ; sh:targetClass code:Deployment ;
    sh:property [ sh:path users:author ; sh:minCount 1 ; sh:message "Name the author." ] ."""
LONG = "Deploy web 3, " + "with a very long summary " * 8 + "to its end"
HOURS = [at(60 * number) for number in range(4)]
CHANGES = ["changes", "changes_facts", "changes_graph", "coverage_facts", "coverage"]
SHACL = dg.AssetCheckKey(dg.AssetKey("changes_facts"), "shacl")


@pytest.fixture
def instance(home):
    with open_instance(home) as opened:
        yield opened


@pytest.fixture
def one_bad_hour(tenant, tmp_path):
    """A deployment in each of four hours. The third, on line 4, has no author."""
    (shape := tmp_path / "authors.ttl").write_text(AUTHOR_NEEDED)
    rows = [("Deploy web 1", "ci"), ("Deploy web 2", "ci"), (LONG, ""), ("Deploy web 4", "ci")]
    lines = [f'{iso(at(60 * n + 18))},web,deployment,"{what}",{who}' for n, (what, who) in enumerate(rows)]
    (path := tmp_path / "deploys.csv").write_text("\n".join(["time,component,kind,summary,author", *lines]))
    land_file(tenant, "changes", path)
    assert own_turtle.add(shape, tenant) == []
    building.refresh(tenant, "extensions_graph")
    return path


def statuses(instance, check):
    """What the check's Partitions tab shows."""
    found = instance.event_log_storage.get_asset_check_partition_info([check])
    return {each.partition_key: each.latest_execution_status.value for each in found if each.partition_key}


def materialized(instance, asset):
    return instance.get_materialized_partitions(dg.AssetKey(asset))


def keys(*hours):
    return {key_of("shop", hour) for hour in hours}


@pytest.mark.parametrize("scattered", [False, True], ids=["a range", "scattered hours"])
def test_each_hour_shows_its_own_check_and_only_the_bad_one_is_not_loaded(
    tenant, instance, one_bad_hour, monkeypatch, scattered
):
    monkeypatch.setattr(runs, "FEW_STRETCHES", 0 if scattered else 4)
    with pytest.raises(
        InputError, match=r"changes_facts failed its shacl check .*deploys.csv, line 4: .*Name the author"
    ):
        runs.materialize(tenant, HOURS, CHANGES)
    good, bad = keys(*HOURS[:2], HOURS[3]), key_of("shop", HOURS[2])
    assert statuses(instance, SHACL) == {**dict.fromkeys(good, "SUCCEEDED"), bad: "FAILED"}
    assert materialized(instance, "changes_graph") == good
    assert [each.status for each in instance.get_runs(dg.RunsFilter(job_name=HARVEST_JOB))] == [
        dg.DagsterRunStatus.FAILURE
    ]
    assert len(select(tenant, "SELECT ?change { ?change a code:Deployment }")) == 3
    coverage = 'SELECT ?at ?status { [] harvest:source "changes" ; harvest:status ?status ; corr:at ?at }'
    assert [status for _, status in select(tenant, coverage)] == ["ok", "ok", "partial", "ok"]

    history = instance.event_log_storage.get_asset_check_execution_history(SHACL, limit=10)
    (evaluation,) = (each.evaluation for each in history if each.partition == bad)
    (violation,) = (record.data for record in evaluation.metadata["violations"].records)
    assert (violation["file"], violation["line"], violation["what"]) == (str(one_bad_hour), "4", LONG)
    assert LONG in violation["row"]


def test_a_load_that_is_run_alone_is_refused_too(tenant, instance, one_bad_hour):
    building.refresh(tenant, "changes_facts")
    with pytest.raises(InputError, match="failed the SHACL check"):
        runs.materialize(tenant, HOURS, ["changes_graph"])
    assert materialized(instance, "changes_graph") == keys(*HOURS[:2], HOURS[3])


def test_a_question_records_what_it_builds_and_removing_the_shape_loads_what_was_refused(
    tenant, instance, one_bad_hour, tmp_path
):
    on_demand.evidence_for(tenant, [Question(comparison_of(window(130, 140)))])
    assert statuses(instance, SHACL)[key_of("shop", HOURS[2])] == "FAILED"
    building.refresh(tenant, "changes_graph")
    own_turtle.remove(tmp_path / "authors.ttl", tenant)
    on_demand.refused_loads(tenant)
    assert len(select(tenant, "SELECT ?change { ?change a code:Deployment }")) == 4
    assert key_of("shop", HOURS[2]) in materialized(instance, "changes_graph")
    assert statuses(instance, SHACL)[key_of("shop", HOURS[2])] == "SUCCEEDED"


def test_execute_all_on_a_checks_tab_checks_the_latest_hours(tenant, instance, one_bad_hour):
    building.refresh(tenant, "changes_facts")
    job = defs.get_implicit_global_asset_job_def().get_subset(asset_selection=set(), asset_check_selection={SHACL})
    (failure,) = job.execute_in_process(instance=instance, raise_on_error=False).get_step_failure_events()
    assert "Name the author" in failure.step_failure_data.user_failure_data.description
    assert sorted(statuses(instance, SHACL).values()) == ["FAILED", *["SUCCEEDED"] * 3]


def test_a_source_that_answers_500_is_a_warning_on_its_hour(tenant, instance):
    with stand_in(lambda *_: (500, {}, b"broken")) as url:
        tenant = with_source(tenant, "jaeger", url=url)
        runs.materialize(tenant, [T0], ["arrivals"])
    check = dg.AssetCheckKey(dg.AssetKey("arrivals"), "sources_answered")
    assert statuses(instance, check) == {key_of("shop", T0): "FAILED"}
    (record,) = instance.event_log_storage.get_asset_check_execution_history(check, limit=1)
    assert (record.evaluation.severity, "500" in record.evaluation.description) == (dg.AssetCheckSeverity.WARN, True)


def test_a_rerun_changes_nothing_and_late_rows_replace(tenant, instance):
    assets = ["metrics", "metric_minutes", "topology_facts", "topology_graph"]
    land(tenant, metrics=series("web", "cpu", [4] * 30 + [90] * 3))
    runs.materialize(tenant, [T0], assets)
    before = tenant.partition(T0).manifest()
    runs.materialize(tenant, [T0], assets)
    assert tenant.partition(T0).manifest() == before
    land(tenant, metrics=series("db", "cpu", [4] * 33))
    runs.materialize(tenant, [T0], assets)
    assert len(select(tenant, 'SELECT ?run { ?run harvest:enricher "topology" }')) == 1
    assert select(tenant, "SELECT ?name { [] ops:name ?name }") == [("db",), ("web",)]
    metadata = instance.get_latest_materialization_event(dg.AssetKey("metrics")).asset_materialization.metadata
    assert (metadata["dagster/partition_row_count"].value, len(metadata["preview"].records)) == (66, 8)


def test_scattered_hours_share_one_run_and_each_is_recorded(tenant, instance):
    land(tenant, changes=[{"time": at(120 * n), "summary": "restart"} for n in range(6)])
    runs.materialize(tenant, tenant.hours(), CHANGES[:3])
    assert instance.get_runs_count(dg.RunsFilter(job_name=HARVEST_JOB)) == 1
    assert materialized(instance, "changes_graph") == keys(*tenant.hours())
    assert materialized(instance, "signals") == set()


def test_a_verdict_is_carried_to_the_priors_by_automation_conditions(tenant, instance):
    land(tenant, metrics=series("web", "cpu", [1]))
    instance.add_dynamic_partitions("tenants", ["shop", "other"])
    idle = dg.evaluate_automation_conditions(defs, instance)
    instance.report_runless_asset_event(dg.AssetMaterialization("verdicts", partition="shop"))
    asked = dg.evaluate_automation_conditions(defs, instance, cursor=idle.cursor)
    requested = {each.name: asked.get_requested_partitions(dg.AssetKey(each.name)) for each in GRAPH}
    carried = ("verdicts_facts", "verdicts_graph", "confirmed_causes", "incident_documents", "incident_pairs")
    carried += ("past_incidents", "priors", "precedents", "propagation")
    assert idle.total_requested == 0
    assert {name: found for name, found in requested.items() if found} == {name: {"shop"} for name in carried}


def test_a_runs_config_reaches_duckdb(tenant, instance, monkeypatch):
    threads = []

    def compact(table, inputs):
        threads.append(inputs.db.count("SELECT current_setting('threads')"))

    monkeypatch.setattr(compaction, "compact", compact)
    land(tenant, metrics=series("web", "cpu", [4]))
    instance.add_dynamic_partitions("tenants", ["shop"])
    config = {"resources": {"duckdb": {"config": {"database": ":memory:", "connection_config": {"threads": 7}}}}}
    defs.resolve_job_def(HARVEST_JOB).execute_in_process(
        config, instance, key_of("shop", T0), asset_selection=[dg.AssetKey("metrics")]
    )
    assert threads == [7]
