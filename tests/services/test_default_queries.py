"""The default queries, run by promtool on series as kube-prometheus-stack labels them."""

import json
import shutil
import subprocess
import tomllib

import pytest

from resources.lake.database import named_text

pytestmark = [pytest.mark.system, pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")]

QUERIES = tomllib.loads(named_text("resources.sources.pollers", "kubernetes.toml"))
POD = {"cluster": "eu", "namespace": "shop", "pod": "db-0"}
TWIN, DONE = POD | {"namespace": "billing"}, POD | {"pod": "sync-29000000-abcde"}
APP, PROXY, NODE = {"container": "app"}, {"container": "proxy"}, {"node": "worker-1"}
KUBELET = NODE | {"job": "kubelet", "endpoint": "https-metrics", "instance": "10.0.0.1:10250"}
STATE = {"job": "kube-state-metrics", "service": "kps-kube-state-metrics", "endpoint": "http"}
MACHINE = {"cluster": "eu", "job": "node-exporter", "instance": "10.0.0.1:9100"}
EXPORTER = MACHINE | {"namespace": "monitoring", "pod": "kps-node-exporter-x2x4k", "container": "node-exporter"}


def braces(labels):
    return "{" + ",".join(f'{name}="{value}"' for name, value in labels.items()) + "}"


def cadvisor(name, values, labels, **more):
    """Twice, as when an old release has left its Service for the kubelet behind."""
    more = {"id": "/kubepods/1", "metrics_path": "/metrics/cadvisor", **more}
    return [(f"container_{name}", KUBELET | labels | more | {"service": each}, values) for each in ("kps", "old")]


def state(name, values, labels, **more):
    """From two replicas."""
    return [(f"kube_pod_{name}", STATE | labels | more | {"instance": each, "uid": "1"}, values) for each in "ab"]


SERIES = [
    *cadvisor("cpu_usage_seconds_total", "0+30x10", POD | APP, cpu="total"),
    *cadvisor("cpu_usage_seconds_total", "0+15x10", POD | PROXY, cpu="total"),
    *cadvisor("cpu_usage_seconds_total", "0+60x10", TWIN | APP, cpu="total"),
    # The pod's own cgroup, which holds its containers' sum.
    *cadvisor("cpu_usage_seconds_total", "0+45x10", POD, cpu="total"),
    *cadvisor("cpu_cfs_throttled_periods_total", "0+75x10", POD | APP),
    *cadvisor("cpu_cfs_periods_total", "0+300x10", POD | APP),
    *cadvisor("cpu_cfs_throttled_periods_total", "0x10", POD | PROXY),
    *cadvisor("cpu_cfs_periods_total", "0x10", POD | PROXY),
    # A restart: the old series just stops, with no mark of staleness.
    *cadvisor("memory_working_set_bytes", "500x7", POD | APP),
    *cadvisor("memory_working_set_bytes", "_x8 500x2", POD | APP, id="/kubepods/2"),
    *cadvisor("memory_working_set_bytes", "70x10", TWIN | APP),
    *(row for disk in "ab" for row in cadvisor("fs_writes_bytes_total", "0+30x10", POD | APP, device=f"/dev/sd{disk}")),
    *cadvisor("network_receive_bytes_total", "0+240x10", POD, interface="eth0"),
    *cadvisor("network_receive_packets_dropped_total", "0+60x10", POD, interface="eth0"),
    *state("container_status_restarts_total", "0+1x10", POD | APP),
    *state("container_status_last_terminated_reason", "1x10", POD | APP, reason="OOMKilled"),
    *state("container_status_restarts_total", "0+1x10", TWIN | APP),
    *state("container_status_last_terminated_reason", "1x10", TWIN | APP, reason="Error"),
    *state("status_ready", "1x10", POD, condition="true"),
    *state("status_ready", "0x10", TWIN, condition="true"),
    *state("status_phase", "0x10", TWIN, phase="Succeeded"),
    *state("status_ready", "0x10", DONE, condition="true"),
    *state("status_phase", "1x10", DONE, phase="Succeeded"),
    ("node_cpu_seconds_total", EXPORTER | {"cpu": "0", "mode": "idle"}, "0+15x10"),
    ("node_memory_MemAvailable_bytes", EXPORTER, "1x10"),
    ("node_memory_MemTotal_bytes", EXPORTER, "4x10"),
    ("node_disk_io_time_seconds_total", EXPORTER | {"device": "sda"}, "0+15x10"),
    ("up", POD | {"job": "db", "prometheus_replica": "0"}, "1x10"),
    ("up", POD | {"job": "db", "prometheus_replica": "1"}, "1x10"),
    ("up", TWIN | {"job": "db"}, "0x10"),
]
EXPECTED = {
    "cpu_cores": [(POD | APP | NODE, 1), (POD | PROXY | NODE, 0.5), (TWIN | APP | NODE, 2)],
    "cpu_throttled_share": [(POD | APP | NODE, 0.25)],
    "memory_bytes": [(POD | APP | NODE, 500), (TWIN | APP | NODE, 70)],
    "disk_write_bytes": [(POD | APP | NODE, 2)],
    "network_receive_bytes": [(POD | NODE, 8)],
    "packets_dropped": [(POD | NODE, 2)],
    "restarts": [(POD | APP, 4), (TWIN | APP, 4)],
    "oom_kills": [(POD | APP, 4), (TWIN | APP, 0)],
    "ready": [(POD, 1), (TWIN, 0)],
    "node_cpu_percent": [(MACHINE, 50)],
    "node_memory_percent": [(MACHINE, 75)],
    "node_disk_busy_percent": [(MACHINE, 50)],
    "up": [(POD | {"job": "db"}, 1), (TWIN | {"job": "db"}, 0)],
}


def test_the_default_queries_keep_namesakes_apart_and_count_nothing_twice(tmp_path):
    checks = [
        {
            "expr": f"round({query}, 0.25)",
            "eval_time": "5m",
            "exp_samples": [{"labels": braces(labels), "value": value} for labels, value in EXPECTED[name]],
        }
        for name, query in QUERIES.items()
    ]
    series = [{"series": name + braces(labels), "values": values} for name, labels, values in SERIES]
    test = {"interval": "30s", "input_series": series, "promql_expr_test": checks}
    (tmp_path / "test.yml").write_text(json.dumps({"tests": [test]}))
    done = subprocess.run(["promtool", "test", "rules", tmp_path / "test.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
