import dagster as dg

from observability_assets.definitions import defs
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import key_of
from sensors.incident_refresh import incident_refresh
from tests.telemetry import T0, land, series


def test_only_a_tenant_with_new_signals_gets_a_run_and_only_once(lake):
    for name in ("a", "b"):
        land(lake.tenant_to_fill(name), metrics=series("web", "cpu", [1]))
    with open_instance(lake.home) as instance:

        def tick(cursor):
            context = dg.build_sensor_context(cursor=cursor, definitions=defs, instance_ref=instance.get_ref())
            return incident_refresh.evaluate_tick(context)

        instance.report_runless_asset_event(dg.AssetMaterialization("signals", partition=key_of("b", T0)))
        first = tick(None)
        assert [request.partition_key for request in first.run_requests] == ["b"]
        assert tick(first.cursor).run_requests == []
