"""Containers that never get as far as their own code."""

from tests.clusters import kubelet
from tests.clusters.cluster import main, name_of
from tests.clusters.faults.injection import crash, finding, release, target
from tests.clusters.workloads import template_of


@finding("reference")
def missing_secret(cluster):
    workload, template = target(cluster)
    main(template)["envFrom"].append({"secretRef": {"name": "partner-keys"}})
    return _misconfigure(cluster, workload, template, lambda pod: 'secret "partner-keys" not found')


@finding("reference")
def missing_config_key(cluster):
    workload, template = target(cluster)
    source = {"configMapKeyRef": {"name": f"{workload.name}-config", "key": "REGION"}}
    main(template)["env"].append({"name": "REGION", "valueFrom": source})
    message = f"couldn't find key REGION in ConfigMap {cluster.namespace}/{workload.name}-config"
    return _misconfigure(cluster, workload, template, lambda pod: message)


@finding("crash", "image", "admission")
def image_runs_as_root(cluster):
    workload, template = target(cluster)
    main(template)["securityContext"] = {"runAsNonRoot": True}

    def message(pod):
        where = f'"{name_of(pod)}_{cluster.namespace}({pod["metadata"]["uid"]})", container: {main(pod)["name"]}'
        return f"container has runAsNonRoot and image will run as root (pod: {where})"

    return _misconfigure(cluster, workload, template, message)


@finding("crash")
def unknown_command(cluster):
    workload, template = target(cluster)
    main(template)["command"] = ["serve"]
    message = (
        "failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: "
        'unable to start container process: exec: "serve": executable file not found in $PATH: unknown'
    )
    for pod in release(cluster, workload, template):
        exits = kubelet.crash_loop(cluster, pod, cluster.began, 128, "StartError", 1, message)
        cluster.warn(pod, "Failed", f"Error: {message}", exits[0], last=exits[-1], count=len(exits))
    return workload.name


@finding("crash")
def init_container_fails(cluster):
    workload, template = target(cluster)
    template["spec"]["initContainers"] = [main(template_of({}, "migrate", main(template)["image"]))]
    last_words = 'ERROR migration 0042 failed: column "region" already exists'
    crash(cluster, workload, release(cluster, workload, template), last_words, init=True)
    return workload.name


def _misconfigure(cluster, workload, template, message):
    for pod in release(cluster, workload, template):
        kubelet.wait(cluster, pod, cluster.began, "CreateContainerConfigError", message(pod))
        cluster.warn(pod, "Failed", f"Error: {message(pod)}", cluster.began - 1, every=40, path=kubelet.path_of(pod))
    return workload.name
