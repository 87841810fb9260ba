import json
import signal
import socket
import subprocess
import time
import urllib.request

import psutil

from resources.orchestration.partitions import key_of
from tests.commands import ONTOSCOPE, error_of
from tests.telemetry import land, series

LAUNCH = """mutation ($keys: [String!]) { launchPartitionBackfill(backfillParams: {partitionNames: $keys, selector: {
    partitionSetName: "harvest_partition_set",
    repositorySelector: {repositoryName: "__repository__", repositoryLocationName: "ontoscope"}
}}) { ... on LaunchBackfillSuccess { backfillId } } }"""
BUILT = '{assetNodeOrError(assetKey: {path: "signals"}) {... on AssetNode {partitionStats {numMaterialized}}}}'
STATUS = "query ($id: String!) { partitionBackfillOrError(backfillId: $id) { ... on PartitionBackfill { status } } }"


def graphql(port, query, **variables):
    body = json.dumps({"query": query, "variables": variables}).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{port}/graphql", body, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=120) as reply:
        return next(iter(json.load(reply)["data"].values()))


def backfill(port, keys):
    launched = graphql(port, LAUNCH, keys=keys)
    for _ in range(600):
        if (status := graphql(port, STATUS, id=launched["backfillId"])["status"]) != "REQUESTED":
            break
        time.sleep(1)
    return status


def test_a_backfill_completes_through_the_daemon_and_ctrl_c_leaves_nothing(lake):
    tenants = [lake.tenant_to_fill(name) for name in ("a", "b")]
    for tenant in tenants:
        land(tenant, metrics=series("web", "cpu", [4] * 70))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([ONTOSCOPE, "up", "--port", str(port)], stderr=subprocess.PIPE, text=True) as up:
        try:
            assert any(f"127.0.0.1:{port}" in line for line in up.stderr)
            status = backfill(port, [key_of(tenant.name, hour) for tenant in tenants for hour in tenant.hours()])
            built = graphql(port, BUILT)["partitionStats"]["numMaterialized"]
            started = psutil.Process(up.pid).children(recursive=True)
        finally:
            up.send_signal(signal.SIGINT)
    assert (status, built, up.returncode) == ("COMPLETED_SUCCESS", 4, 0)
    assert [len(tenant.files("chain_ranking", tenant.hours())) for tenant in tenants] == [2, 2]
    _, alive = psutil.wait_procs(started, timeout=5)
    assert len(started) >= 3
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_a_port_in_use_is_said_so():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose one with --port" in error_of("up", "--port", taken.getsockname()[1])
