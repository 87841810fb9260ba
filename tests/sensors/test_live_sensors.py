from datetime import UTC, datetime

import dagster as dg
import pytest
from dagster._core.events import StepMaterializationData
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin

from observability_assets.definitions import defs
from observability_assets.incidents import register
from resources.config.clock import HOUR, floor
from resources.lake.home import open_home
from resources.orchestration import recovery, upkeep
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import HARVEST_JOB, INVESTIGATION_JOB, key_of
from sensors import new_evidence
from tests import building
from tests.telemetry import T0, at, investigated, land, prepare_for_ranking, series, with_source

STATUS = dg.DagsterRunStatus
new_data = defs.resolve_sensor_def("new_data")


@pytest.fixture
def instance(home):
    with open_instance(home) as opened:
        yield opened


def tick(sensor, instance):
    context = dg.build_sensor_context(definitions=defs, instance_ref=instance.get_ref())
    return sensor.evaluate_tick(context)


def launch(instance, job, request=None, status=STATUS.STARTED):
    tags = request.tags if request else {}
    return instance.add_run(dg.DagsterRun(job, tags=tags, status=status))


def run_over(instance, hours, tags=None):
    return run_building(instance, [key_of("shop", hour) for hour in hours], tags)


def run_building(instance, keys, tags=None):
    run = instance.add_run(dg.DagsterRun(HARVEST_JOB, tags=tags, status=STATUS.SUCCESS))
    for key in keys:
        data = StepMaterializationData(dg.AssetMaterialization("spans", partition=key))
        event = dg.DagsterEvent("ASSET_MATERIALIZATION", "job", event_specific_data=data)
        instance.report_dagster_event(event, run.run_id)
    return run.run_id


def hours_of(request):
    return [*request.run_config["resources"]["lake"]["config"]["also_partitions"], request.partition_key]


def test_due_hours_share_one_run_whose_key_survives_a_restart_and_no_second_run_overlaps_it(tenant, instance):
    land(tenant, metrics=series("web", "cpu", [1]))
    building.harvest(tenant)
    assert tick(new_data, instance).run_requests == []
    land(tenant, chat=[{"time": at(minute), "message": "hello"} for minute in (300, 0)])
    (request,) = tick(new_data, instance).run_requests
    assert hours_of(request) == [key_of("shop", T0), key_of("shop", at(300))]
    assert tick(new_data, instance).run_requests[0].run_key == request.run_key
    launch(instance, HARVEST_JOB, request)
    assert tick(new_data, instance).run_requests == []


def test_a_tenant_that_is_only_in_the_settings_is_polled_for_the_open_hour_and_its_baseline(tenant, instance):
    with_source(tenant, "jaeger", url="http://127.0.0.1:1")
    before = floor(datetime.now(UTC), HOUR)
    (request,) = tick(new_data, instance).run_requests
    either_side = [[key_of("shop", hour - HOUR), key_of("shop", hour)] for hour in (before, before + HOUR)]
    assert hours_of(request) in either_side


def test_an_incident_gets_a_partition_and_a_run_and_new_evidence_another_after_the_debounce(
    tenant, instance, monkeypatch
):
    def requests_after(**tables):
        prepare_for_ranking(tenant, **tables)
        building.incidents(tenant)
        return tick(new_evidence.new_evidence, instance)

    first = requests_after(alerts=[{"time": at(5), "name": "Down"}], metrics=series("web", "cpu", [1] * 3))
    (incident,), (request,) = register.stored(tenant), first.run_requests
    assert first.dynamic_partitions_requests[0].partition_keys == [request.partition_key] == [f"shop:{incident.id}"]
    investigated(tenant, incident.id)
    launch(instance, INVESTIGATION_JOB, request, STATUS.SUCCESS)
    assert requests_after(metrics=series("web", "cpu", [1] * 6)).run_requests == []
    monkeypatch.setattr(new_evidence, "DEBOUNCE_SECONDS", -5)
    assert len(requests_after().run_requests) == 1
    investigated(tenant, incident.id)
    assert requests_after().run_requests == []


def test_only_a_run_whose_process_is_gone_is_failed(home, instance):
    alive, dead = launch(instance, HARVEST_JOB), launch(instance, HARVEST_JOB)
    with recovery.sign_of_life(home, alive.run_id):
        suspects = recovery.fail_dead_runs(home, instance, set())
        assert instance.get_run_by_id(dead.run_id).status == STATUS.STARTED
        recovery.fail_dead_runs(home, instance, suspects)
    assert [instance.get_run_by_id(run.run_id).status for run in (alive, dead)] == [STATUS.STARTED, STATUS.FAILURE]


def test_old_routine_runs_are_deleted_unless_they_hold_a_partitions_latest_materialization(home, instance, monkeypatch):
    def routine_run(*hours):
        return run_over(instance, hours, {upkeep.ROUTINE_TAG: "true"})

    _, last_of_its_hour, _, newest = routine_run(T0), routine_run(T0, at(60)), routine_run(at(60)), routine_run(at(60))
    assert upkeep.forget_routine_runs(home, instance, seconds=60) == 0
    monkeypatch.setattr(upkeep, "ROUTINE_RUNS_KEPT", -HOUR)
    assert upkeep.forget_routine_runs(home, instance, seconds=60) == 2
    assert set(instance.get_run_ids()) == {last_of_its_hour, newest}
    assert instance.get_materialized_partitions(dg.AssetKey("spans")) == {key_of("shop", T0), key_of("shop", at(60))}


def test_any_old_run_is_deleted_with_its_files_unless_it_last_built_an_hour_that_is_kept(home, instance, monkeypatch):
    home.settings_file.write_text("tenants.shop.retention_days = 5")
    home, now = open_home(), floor(datetime.now(UTC), HOUR)
    expired, _, latest = (run_over(instance, [hour]) for hour in (now - 7 * 24 * HOUR, now, now))
    _, running = launch(instance, HARVEST_JOB, status=STATUS.FAILURE), launch(instance, HARVEST_JOB)
    (home.path / "dagster" / "storage" / expired).mkdir(parents=True)
    check = dg.AssetCheckEvaluation(dg.AssetKey("spans"), "whole", True)
    instance.report_dagster_event(dg.DagsterEvent("ASSET_CHECK_EVALUATION", "job", event_specific_data=check), expired)
    assert upkeep.forget_old_runs(home, instance, seconds=60) == 0
    assert instance.event_log_storage.get_asset_check_execution_history(check.asset_check_key, 9)
    monkeypatch.setattr(upkeep, "RUNS_KEPT", -HOUR)
    assert upkeep.forget_old_runs(home, instance, seconds=60) == 3
    assert set(instance.get_run_ids()) == {latest, running.run_id}
    assert list(home.path.rglob(f"{expired}*")) == []
    assert not instance.event_log_storage.get_asset_check_execution_history(check.asset_check_key, 9)


def test_an_incidents_run_is_kept_only_as_long_as_its_hours(home, instance, monkeypatch):
    home.settings_file.write_text("tenants.shop.retention_days = 5")
    monkeypatch.setattr(upkeep, "RUNS_KEPT", -HOUR)

    old, new = (f"{datetime.now(UTC) - days * 24 * HOUR:%Y%m%d}-0900-abcdef" for days in (7, 4))
    _, *kept = (run_building(instance, [key]) for key in (f"shop:{old}", f"shop:{new}", f"bank:{old}", "shop"))
    assert upkeep.forget_old_runs(open_home(), instance, seconds=60) == 1
    assert set(instance.get_run_ids()) == set(kept)


def test_old_materializations_outside_runs_are_deleted_but_for_each_partitions_latest(instance, monkeypatch):
    def kept():
        upkeep.forget_runless_events(instance)
        records = instance.fetch_materializations(dg.AssetKey("incidents"), 9, ascending=True).records
        return [each.asset_materialization.description for each in records]

    for number, tenant in enumerate(["shop", "bank", "shop"]):
        instance.report_runless_asset_event(dg.AssetMaterialization("incidents", str(number), partition=tenant))
    assert kept() == ["0", "1", "2"]
    monkeypatch.setattr(upkeep, "ROUTINE_RUNS_KEPT", -HOUR)
    assert kept() == ["1", "2"]


def test_the_sensor_leaves_an_incident_to_the_investigator_and_takes_over_at_once_if_that_is_killed(tenant, instance):
    prepare_for_ranking(tenant, alerts=[{"time": datetime.now(UTC), "name": "Down"}])
    building.incidents(tenant)
    with new_evidence.claimed(tenant):
        assert tick(new_evidence.new_evidence, instance).run_requests == []
        (warm,) = new_evidence.warm_requests(instance, tenant)
        instance.add_run(dg.DagsterRun(INVESTIGATION_JOB, tags={**warm.tags, "dagster/partition": warm.partition_key}))
    assert tick(new_evidence.new_evidence, instance).run_requests == []
    recovery.fail_warm_runs(instance)
    assert new_evidence.warm_requests(instance, tenant) == []
    (cold,) = tick(new_evidence.new_evidence, instance).run_requests
    assert cold.partition_key == warm.partition_key
    assert cold.run_key != warm.run_key


def test_one_tenants_damaged_files_do_not_stop_the_sensors_for_the_others(lake, instance):
    for tenant in map(lake.tenant_to_fill, ("bank", "shop")):
        prepare_for_ranking(tenant, alerts=[{"time": at(5), "name": "Down"}], metrics=series("web", "cpu", [1] * 3))
        building.incidents(tenant)
        land(tenant, chat=[{"time": at(0), "message": "hello"}])
    lake.tenant_to_fill("bank").undated.manifest_path.write_text("{")
    for sensor in (new_data, new_evidence.new_evidence):
        (request,) = tick(sensor, instance).run_requests
        assert "shop" in request.partition_key


@pytest.mark.parametrize(
    ("ended", "tags", "is_resumed"),
    [
        ("REQUESTED", {}, True),
        ("COMPLETED_FAILED", {}, True),
        ("CANCELED", {}, False),
        ("REQUESTED", {"dagster/max_retries": "0"}, False),
        ("REQUESTED", {recovery.RESUMED_TAG: str(recovery.MAX_RESUMES)}, False),
    ],
)
def test_a_backfills_failed_run_is_queued_again_unless_that_is_pointless(instance, ended, tags, is_resumed):
    now = datetime.now(UTC).timestamp()
    instance.add_backfill(PartitionBackfill("abc", BulkActionStatus[ended], False, {}, now).with_end_timestamp(now))
    origin = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("ontoscope"), "repository").get_job_origin(HARVEST_JOB)
    tags = {"dagster/backfill": "abc", **tags}
    run = instance.add_run(dg.DagsterRun(HARVEST_JOB, tags=tags, status=STATUS.FAILURE, remote_job_origin=origin))
    recovery.resume_backfills(instance)
    found = instance.get_run_by_id(run.run_id).status.value, instance.get_backfill("abc").status.value
    assert found == (("QUEUED", "REQUESTED") if is_resumed else ("FAILURE", ended))
