"""Things that look wrong, are in every real cluster, and explain no incident."""

from tests.clusters import kubelet, resources
from tests.clusters.application import next_version
from tests.clusters.cluster import DAY, HOUR, MINUTE, main, set_condition
from tests.clusters.controllers import quantity, usage
from tests.clusters.jobs import run_job
from tests.clusters.nodes import cordon
from tests.clusters.scheduler import schedule
from tests.clusters.workloads import active, begin_rollout, create_pod, deploy, roll_out, scale, start_pod, template_of

SHARE = 0.4


def add_warts(cluster, new_pods=True):
    for wart in WARTS:
        if not new_pods and wart in (cleared_warnings, rollout_in_progress):
            continue
        if cluster.draw.random() < SHARE:
            wart(cluster)
            cluster.warts.append(wart.__name__)


def old_evictions(cluster):
    workload, age = cluster.draw.choice(cluster.apps), cluster.draw.randint(30 * DAY, 42 * DAY)
    for _ in range(3):
        pod = start_pod(cluster, workload, age + DAY, revision=workload.revisions[0])
        kubelet.evict(cluster, pod, age, "The node was low on resource: memory. Threshold quantity: 100Mi. ")


def old_failed_job(cluster):
    run_job(cluster, cluster.began + cluster.draw.randint(3, 200) * HOUR, "BackoffLimitExceeded")


def orphan_service(cluster):
    resources.add_service(cluster, cluster.namespace, "old-admin", 70 * DAY, {cluster.label: "old-admin"}, 80, 8080)


def retired_deployment(cluster):
    workload = deploy(cluster, cluster.namespace, "importer", _plain(cluster, "importer"), 80 * DAY, 1, 8080)
    resources.expose(cluster, workload)
    scale(cluster, workload, 0, 25 * DAY)


def switched_off_feature(cluster):
    settings = cluster.get("ConfigMap", f"{cluster.draw.choice(cluster.apps).name}-config")
    settings["data"] |= {"ASSISTANT_ENABLED": "false", "ASSISTANT_ADDR": "assistant:8080"}


def cleared_warnings(cluster):
    workload, age = cluster.draw.choice(cluster.apps), cluster.draw.randint(4 * MINUTE, 40 * MINUTE)
    for pod in roll_out(cluster, workload, next_version(workload.template), age):
        address = f"{pod['status']['podIP']}:{workload.port}"
        message = f'Readiness probe failed: Get "http://{address}/ready": dial tcp {address}: connect: '
        cluster.warn(pod, "Unhealthy", message + "connection refused", age - 3, last=age - 6, count=2)


def rollout_in_progress(cluster):
    workload, age = cluster.draw.choice(cluster.apps), cluster.draw.randint(4, 20)
    for _ in range(begin_rollout(cluster, workload, next_version(workload.template), age)):
        schedule(cluster, pod := create_pod(cluster, workload, age), age)
        if age < 10:
            kubelet.wait(cluster, pod, age, "ContainerCreating")
            cluster.event(pod, "Pulling", f'Pulling image "{main(pod)["image"]}"', age - 1)
        else:
            kubelet.run(cluster, pod, age)
            kubelet.unready(cluster, pod, age)


def one_old_restart(cluster):
    pod, age = active(cluster.draw.choice([cluster.database, cluster.cache]))[0], 7 * DAY
    status = pod["status"]["containerStatuses"][0]
    times = {"startedAt": status["state"]["running"]["startedAt"], "finishedAt": cluster.ago(age)}
    status |= {
        "restartCount": 1,
        "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled", **times}},
        "state": {"running": {"startedAt": cluster.ago(age - 1)}},
    }
    for kind in ("Ready", "ContainersReady"):
        set_condition(pod, cluster.condition(kind, True, age - 10))


def crashing_toy(cluster):
    resources.add_namespace(cluster, "sandbox")
    age, template = cluster.draw.randint(14 * DAY, 30 * DAY), template_of({"run": "scratch"}, "scratch", "busybox:1.36")
    spec, status = template["spec"] | {"tolerations": []}, {"phase": "Pending"}
    pod = cluster.add("Pod", "sandbox", "scratch", age, {"run": "scratch"}, spec=spec, status=status)
    schedule(cluster, pod, age)
    kubelet.crash_loop(cluster, pod, age)


def cordoned_control_plane(cluster):
    cordon(cluster, cluster.nodes[0], 40 * DAY)


def unused_claim(cluster):
    claim = resources.add_claim(cluster, "scratch-space", 20 * DAY, "on-demand", bound=False)
    message, source = "waiting for first consumer to be created before binding", "persistentvolume-controller"
    cluster.event(claim, "WaitForFirstConsumer", message, 20 * DAY, 40, 115_000, source)


def correct_policy(cluster):
    database = cluster.database
    peers = [{"podSelector": resources.selector_of(each)} for each in cluster.apps if database in each.calls]
    rule = {"from": [*peers, {"podSelector": resources.selector_of(database)}], "ports": [{"port": database.port}]}
    resources.add_policy(cluster, "database-clients", database, 40 * DAY, "Ingress", [rule])


def roomy_quota(cluster):
    hard = {"pods": quantity("pods", usage(cluster, cluster.namespace)["pods"] * 4)}
    cluster.add("ResourceQuota", cluster.namespace, "pod-ceiling", 60 * DAY, spec={"hard": hard})


def _plain(cluster, name):
    return template_of({cluster.label: name}, name, f"{cluster.registry}/{name}:0.9.1", 8080)


WARTS = (
    old_evictions,
    old_failed_job,
    orphan_service,
    retired_deployment,
    switched_off_feature,
    cleared_warnings,
    rollout_in_progress,
    one_old_restart,
    crashing_toy,
    cordoned_control_plane,
    unused_claim,
    correct_policy,
    roomy_quota,
)
