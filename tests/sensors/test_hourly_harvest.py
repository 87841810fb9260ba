import dagster as dg

from observability_assets.definitions import defs
from resources.orchestration.instance import open_instance
from sensors.hourly_harvest import hourly_harvest
from tests.telemetry import T0, at, land, series


def test_each_tenant_gets_a_run_for_the_hour_just_closed(lake):
    for name in ("a", "b"):
        land(lake.tenant_to_fill(name), metrics=series("web", "cpu", [1]))
    with open_instance(lake.home) as instance:
        context = dg.build_schedule_context(instance, at(65), repository_def=defs.get_repository_def())
        requests = hourly_harvest.evaluate_tick(context).run_requests
    assert [request.partition_key for request in requests] == [f"{T0:%Y-%m-%d-%H}:00|{name}" for name in "ab"]
