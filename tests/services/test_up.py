from datetime import UTC, datetime

import dagster as dg
import psutil
import pytest

from resources.lake.incident_files import outcomes
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import key_of
from resources.orchestration.recovery import RESUMED_TAG, WARM_TAG
from resources.orchestration.upkeep import ROUTINE_TAG
from tests.alerts import alert, webhook
from tests.servers import wait_for
from tests.services import stack
from tests.telemetry import land, series

pytestmark = pytest.mark.system

BUILT = '{assetNodeOrError(assetKey: {path: "signals"}) {... on AssetNode {partitionStats {numMaterialized}}}}'


def test_a_backfill_carries_on_after_a_restart_and_ctrl_c_leaves_nothing(lake):
    tenants = [lake.tenant_to_fill(name) for name in ("a", "b")]
    for tenant in tenants:
        land(tenant, metrics=series("web", "cpu", [4] * 70))
    # The sensor `new_data` has just had its turn, so whatever is built is the backfill's work.
    lake.home.settings_file.write_text("tenants.a.refresh_seconds = 3600\ntenants.b.refresh_seconds = 3600")
    with open_instance(lake.home) as instance:
        for tags in ({"tenant": tenant.name, ROUTINE_TAG: "true"} for tenant in tenants):
            instance.add_run(dg.DagsterRun("harvest", tags=tags, status=dg.DagsterRunStatus.SUCCESS))
    with stack.up() as up, open_instance(lake.home) as instance:
        ended = up.backfill([key_of(tenant.name, hour) for tenant in tenants for hour in tenant.hours()])
        running = dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])
        wait_for(lambda: any("dagster/backfill" in run.tags for run in instance.get_runs(running)), pause=0.2)
        started = psutil.Process(up.process.pid).children(recursive=True)
    assert (up.process.returncode, stack.survivors(started)) == (0, [])
    with stack.up() as up, open_instance(lake.home) as instance:
        status = wait_for(lambda: ended(up), seconds=600, pause=1)
        assert any(RESUMED_TAG in run.tags for run in instance.get_runs())
        assert (status, up.graphql(BUILT)["partitionStats"]["numMaterialized"]) == ("COMPLETED_SUCCESS", 4)
    assert [len(tenant.files("chain_ranking", tenant.hours())) for tenant in tenants] == [2, 2]


def test_whichever_process_is_killed_it_is_restarted_and_the_next_alert_is_investigated(lake):
    marks = {
        "read _": "The guard process",
        "dagster-daemon": "Dagster's daemon",
        "api grpc": "Dagster's code server",
        "dagster-webserver": "The Dagster UI",
    }
    names = [f"shop-{number}" for number in range(len(marks) + 1)]
    lake.home.settings_file.write_text("".join(f"[tenants.{name}]\n" for name in names))

    def alert_is_investigated(name):
        firing = webhook(alert(datetime.now(UTC), service="cart"))
        assert stack.http.post(f"{up.receivers}/{name}/alertmanager", json=firing).is_success
        runs = dg.RunsFilter(job_name="investigate", statuses=[dg.DagsterRunStatus.SUCCESS])
        (run,) = wait_for(
            lambda: [each for each in instance.get_runs(runs) if each.tags["dagster/partition"].startswith(name)],
            pause=0.5,
        )
        assert outcomes(lake.tenant_to_fill(name))
        return run

    def process_with(mark):
        (process,) = (each for each in psutil.Process(up.process.pid).children() if mark in " ".join(each.cmdline()))
        return process

    with stack.up() as up, open_instance(lake.home) as instance:
        assert set(psutil.Process(up.process.pid).children()) == set(map(process_with, marks))
        for name, (mark, title) in zip(names, marks.items(), strict=False):
            process_with(mark).kill()
            wait_for(lambda title=title: any(f"{title} was killed" in line for line in up.later))
            if title.startswith("Dagster's"):
                assert up.health().status_code == 503
            alert_is_investigated(name)
            wait_for(lambda: up.health().json()["status"] == "ok", pause=0.5)
        assert WARM_TAG in alert_is_investigated(names[-1]).tags
        # The new daemon and the new code server work together.
        harvests = dg.RunsFilter(job_name="harvest", statuses=[dg.DagsterRunStatus.SUCCESS], tags={"tenant": names[-1]})
        wait_for(lambda: instance.get_runs(harvests), pause=0.5)
        started = psutil.Process(up.process.pid).children(recursive=True)
        up.process.kill()
    assert stack.survivors(started) == []
