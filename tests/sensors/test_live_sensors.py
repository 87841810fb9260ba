from datetime import UTC, datetime

import dagster as dg
import pytest
from dagster._core.events import StepMaterializationData

from observability_assets.definitions import defs
from observability_assets.incidents import register
from resources.config.clock import HOUR, floor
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
        run = instance.add_run(dg.DagsterRun(HARVEST_JOB, tags={upkeep.ROUTINE_TAG: "true"}, status=STATUS.SUCCESS))
        for hour in hours:
            built = dg.AssetMaterialization("spans", partition=key_of("shop", hour))
            data = StepMaterializationData(built)
            instance.report_dagster_event(
                dg.DagsterEvent("ASSET_MATERIALIZATION", "job", event_specific_data=data), run.run_id
            )
        return run.run_id

    _, last_of_its_hour, _, newest = routine_run(T0), routine_run(T0, at(60)), routine_run(at(60)), routine_run(at(60))
    assert upkeep.forget_routine_runs(home, instance, seconds=60) == 0
    monkeypatch.setattr(upkeep, "ROUTINE_RUNS_KEPT", -HOUR)
    assert upkeep.forget_routine_runs(home, instance, seconds=60) == 2
    assert set(instance.get_run_ids()) == {last_of_its_hour, newest}
    assert instance.get_materialized_partitions(dg.AssetKey("spans")) == {key_of("shop", T0), key_of("shop", at(60))}
