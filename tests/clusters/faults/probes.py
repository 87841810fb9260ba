"""Probes that a working container cannot pass."""

from tests.clusters import kubelet
from tests.clusters.cluster import main
from tests.clusters.faults.injection import finding, release, target


@finding("probe")
def wrong_readiness_path(cluster):
    workload, template = target(cluster)
    main(template)["readinessProbe"]["httpGet"]["path"] = "/status/ready"
    for pod in release(cluster, workload, template):
        kubelet.run(cluster, pod, cluster.began)
        kubelet.unready(cluster, pod, cluster.began)
        message = "Readiness probe failed: HTTP probe failed with statuscode: 404"
        cluster.warn(pod, "Unhealthy", message, cluster.began - 8, every=10, path=kubelet.path_of(pod))
    return workload.name


@finding("probe")
def wrong_liveness_port(cluster):
    workload, template = target(cluster)
    for probe in ("livenessProbe", "readinessProbe"):
        main(template)[probe]["httpGet"]["port"] = workload.port + 1
    # It shuts down cleanly when told to.
    return _kill(cluster, workload, template, "liveness", 0, "Completed")


@finding("probe")
def impatient_startup_probe(cluster):
    workload, template = target(cluster)
    main(template)["startupProbe"] = main(template)["livenessProbe"] | {"periodSeconds": 5}
    return _kill(cluster, workload, template, "startup", 143, "Error")


def _kill(cluster, workload, template, kind, code, reason):
    probe = main(template)[f"{kind}Probe"]
    lives = probe["periodSeconds"] * probe["failureThreshold"]
    for pod in release(cluster, workload, template):
        exits, path = kubelet.crash_loop(cluster, pod, cluster.began, code, reason, lives), kubelet.path_of(pod)
        address = f"{pod['status']['podIP']}:{probe['httpGet']['port']}"
        message = f'probe failed: Get "http://{address}/healthz": dial tcp {address}: connect: connection refused'
        times = {"last": exits[-1], "count": 3 * len(exits), "path": path}
        cluster.warn(pod, "Unhealthy", f"{kind.title()} {message}", cluster.began - 7, **times)
        message = f"Container {main(pod)['name']} failed {kind} probe, will be restarted"
        cluster.event(pod, "Killing", message, exits[0], exits[-1], len(exits), path=path)
    return workload.name
