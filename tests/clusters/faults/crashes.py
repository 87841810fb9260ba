"""Processes that exit, are killed for what they use, or are not run at all."""

from tests.clusters import kubelet
from tests.clusters.application import next_version
from tests.clusters.cluster import HOUR, main
from tests.clusters.faults.injection import callers_crash, callers_notice, crash, finding, release, target
from tests.clusters.workloads import active, fill, roll_out, scale


@finding("resources")
def memory_limit_lowered(cluster):
    workload, template = target(cluster)
    for amounts in main(template)["resources"].values():
        amounts["memory"] = "24Mi"
    crash(cluster, workload, release(cluster, workload, template), code=137, reason="OOMKilled")
    return workload.name


@finding("resources")
def database_out_of_memory(cluster):
    crash(cluster, cluster.database, cluster.database.pods, code=137, reason="OOMKilled", lives=6)
    callers_crash(cluster, cluster.database)
    return cluster.database.name


@finding("resources")
def over_ephemeral_storage_limit(cluster):
    workload, template = target(cluster)
    main(template)["resources"]["limits"]["ephemeral-storage"] = "200Mi"
    roll_out(cluster, workload, template, 2 * HOUR)
    message = "Pod ephemeral local storage usage exceeds the total limit of containers 200Mi. "
    for age in range(cluster.began, 15, -150):
        for pod in active(workload):
            kubelet.evict(cluster, pod, age, message)
        fill(cluster, workload, age - 1)
    return workload.name


@finding("crash")
def release_panics(cluster):
    workload, template = target(cluster)
    last_words = "panic: runtime error: invalid memory address or nil pointer dereference"
    crash(cluster, workload, release(cluster, workload, next_version(template)), last_words, code=2)
    return workload.name


@finding("crash")
def database_crashes(cluster):
    crash(cluster, cluster.database, cluster.database.pods, "FATAL could not open the data directory: corrupt header")
    callers_crash(cluster, cluster.database)
    return cluster.database.name


@finding("replicas")
def scaled_to_zero(cluster):
    workload, _ = target(cluster)
    scale(cluster, workload, 0, cluster.began)
    callers_notice(cluster, workload)
    return workload.name


@finding("replicas")
def cache_scaled_to_zero(cluster):
    scale(cluster, cluster.cache, 0, cluster.began)
    callers_crash(cluster, cluster.cache)
    return cluster.cache.name
