import dagster as dg

from observability_assets.definitions import defs
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import key_of
from tests import building
from tests.telemetry import T0, at, land, series


def tick(instance, cursor):
    context = dg.build_sensor_context(cursor=cursor, definitions=defs, instance_ref=instance.get_ref())
    result = defs.resolve_sensor_def("incident_refresh").evaluate_tick(context)
    return [request.partition_key for request in result.run_requests], result.cursor


def test_only_a_tenant_with_new_signals_gets_a_run_and_only_once(lake):
    for name in ("a", "b"):
        land(lake.tenant_to_fill(name), metrics=series("web", "cpu", [1]))
    with open_instance(lake.home) as instance:
        instance.report_runless_asset_event(dg.AssetMaterialization("signals", partition=key_of("b", T0)))
        woken, cursor = tick(instance, None)
        assert (woken, tick(instance, cursor)[0]) == (["b"], [])


def test_an_alert_with_no_new_signals_wakes_the_incidents_unless_they_were_built_since(tenant):
    land(tenant, alerts=[{"time": at(0), "end_time": at(5), "name": "Slow"}])
    with open_instance(tenant.home) as instance:
        instance.report_runless_asset_event(dg.AssetMaterialization("alerts", partition=key_of("shop", T0)))
        assert tick(instance, "0")[0] == ["shop"]
        building.incidents(tenant)
        assert tick(instance, "0")[0] == []
