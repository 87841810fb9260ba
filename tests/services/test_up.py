import psutil
import pytest

from resources.orchestration.partitions import key_of
from tests.servers import wait_for
from tests.services import stack
from tests.telemetry import land, series

pytestmark = pytest.mark.system

BUILT = '{assetNodeOrError(assetKey: {path: "signals"}) {... on AssetNode {partitionStats {numMaterialized}}}}'


def test_a_backfill_completes_through_the_daemon_and_ctrl_c_leaves_nothing(lake):
    tenants = [lake.tenant_to_fill(name) for name in ("a", "b")]
    for tenant in tenants:
        land(tenant, metrics=series("web", "cpu", [4] * 70))
    with stack.up() as up:
        ended = up.backfill([key_of(tenant.name, hour) for tenant in tenants for hour in tenant.hours()])
        status = wait_for(ended, seconds=600, pause=1)
        assert (status, up.graphql(BUILT)["partitionStats"]["numMaterialized"]) == ("COMPLETED_SUCCESS", 4)
        started = psutil.Process(up.process.pid).children(recursive=True)
    assert up.process.returncode == 0
    assert [len(tenant.files("chain_ranking", tenant.hours())) for tenant in tenants] == [2, 2]
    assert len(started) >= 3
    assert stack.survivors(started) == []
