"""What one tick costs the daemon with 20 tenants and 60 days: the sensor `new_data`, and automation conditions."""

import os
import shutil
import tempfile
import time
from datetime import UTC, datetime

TENANTS, HOURS = 20, 60 * 24


def timed(what, work):
    began = time.perf_counter()
    result = work()
    print(f"{what}: {time.perf_counter() - began:.2f} s", flush=True)
    return result


def filled(lake):
    """One hour is built. The others get a copy of its manifest, which is all that planning reads."""
    from resources.config.clock import HOUR, floor
    from tests.building import harvest
    from tests.telemetry import T0, call, land, series

    tenants, now = [lake.tenant_to_fill(f"t{number}") for number in range(TENANTS)], floor(datetime.now(UTC), HOUR)
    land(tenants[0], spans=call(0, "web", "db"), metrics=series("db", "cpu", [4]))
    harvest(tenants[0])
    built = tenants[0].partition(T0).manifest_path
    paths = {each.partition(now - back * HOUR).manifest_path for each in tenants for back in range(HOURS)}
    for path in paths - {built}:
        path.parent.mkdir(parents=True)
        shutil.copy(built, path)
    return tenants


def sensor(tenants):
    from observability_assets.datasets.planning import Planner
    from observability_assets.registry import GRAPH
    from tests.telemetry import land, series

    due = Planner(GRAPH).due
    cursors = timed("new_data, looking at every hour", lambda: [due(each, [], "")[1] for each in tenants])

    def tick():
        return [due(each, [], cursor) for each, cursor in zip(tenants, cursors, strict=True)]

    timed("new_data, idle", tick)
    land(tenants[0], metrics=series("db", "memory", [4]))
    timed("new_data, after one hour got rows", tick)


def conditions(home, tenants):
    import dagster as dg

    from observability_assets.definitions import defs
    from observability_assets.registry import GRAPH
    from resources.orchestration.instance import open_instance
    from resources.orchestration.partitions import key_of
    from tests.telemetry import T0

    # Late data may be for any hour.
    eager = dg.AutomationCondition.eager().without(dg.AutomationCondition.in_latest_time_window())
    hourly = {dg.AssetKey(each.name) for each in GRAPH.hourly if each.inputs}
    everywhere = defs.map_asset_specs(
        func=lambda spec: spec.replace_attributes(automation_condition=eager) if spec.key in hourly else spec
    )

    def ticks(name, definitions, instance):
        def tick(last=None):
            return dg.evaluate_automation_conditions(definitions, instance, cursor=last and last.cursor)

        first = timed(f"{name}, first tick", tick)
        idle = timed(f"{name}, idle", lambda: tick(first))
        instance.report_runless_asset_event(dg.AssetMaterialization("arrivals", partition=key_of("t0", T0)))
        timed(f"{name}, after one hour got rows", lambda: tick(idle))

    with open_instance(home) as instance:
        instance.add_dynamic_partitions("tenants", [each.name for each in tenants])
        ticks("Conditions on tenants' assets", defs, instance)
        ticks("Conditions on hourly assets too", everywhere, instance)


def main():
    from resources.lake.home import open_home
    from resources.lake.tenant import open_lake

    with open_lake(open_home()) as lake:
        # The partitions are defined at import, from the hours that the home has.
        tenants = filled(lake)
        sensor(tenants)
        conditions(lake.home, tenants)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ONTOSCOPE_HOME"] = folder
        main()
