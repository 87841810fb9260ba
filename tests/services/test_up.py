import psutil
import pytest

from resources.orchestration.partitions import key_of
from tests.servers import wait_for
from tests.services import stack
from tests.telemetry import land, series

pytestmark = pytest.mark.services

LAUNCH = """mutation ($keys: [String!]) { launchPartitionBackfill(backfillParams: {partitionNames: $keys, selector: {
    partitionSetName: "harvest_partition_set",
    repositorySelector: {repositoryName: "__repository__", repositoryLocationName: "ontoscope"}
}}) { ... on LaunchBackfillSuccess { backfillId } } }"""
BUILT = '{assetNodeOrError(assetKey: {path: "signals"}) {... on AssetNode {partitionStats {numMaterialized}}}}'
STATUS = "query ($id: String!) { partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status } } }"


def test_a_backfill_completes_through_the_daemon_and_ctrl_c_leaves_nothing(lake):
    tenants = [lake.tenant_to_fill(name) for name in ("a", "b")]
    for tenant in tenants:
        land(tenant, metrics=series("web", "cpu", [4] * 70))
    with stack.up() as up:
        launched = up.graphql(LAUNCH, keys=[key_of(tenant.name, hour) for tenant in tenants for hour in tenant.hours()])

        def status():
            return up.graphql(STATUS, id=launched["backfillId"])["status"]

        wait_for(lambda: status() != "REQUESTED", seconds=600, pause=1)
        assert (status(), up.graphql(BUILT)["partitionStats"]["numMaterialized"]) == ("COMPLETED_SUCCESS", 4)
        started = psutil.Process(up.process.pid).children(recursive=True)
    assert up.process.returncode == 0
    assert [len(tenant.files("chain_ranking", tenant.hours())) for tenant in tenants] == [2, 2]
    assert len(started) >= 3
    assert stack.survivors(started) == []
