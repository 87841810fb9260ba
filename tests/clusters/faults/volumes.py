"""Volumes that cannot be bound, attached or mounted."""

from tests.clusters import kubelet
from tests.clusters.cluster import main, name_of
from tests.clusters.faults.injection import callers_crash, finding, release, target
from tests.clusters.resources import add_claim
from tests.clusters.scheduler import schedule, unschedulable
from tests.clusters.workloads import create_pod, remove


@finding("volume", "reference")
def missing_claim(cluster):
    workload, template = target(cluster)
    _mount(template, persistentVolumeClaim={"claimName": "uploads"})
    for pod in release(cluster, workload, template, bind=False):
        unschedulable(cluster, pod, cluster.began, 'persistentvolumeclaim "uploads" not found')
    return workload.name


@finding("volume", "reference")
def unknown_storage_class(cluster):
    workload, template = target(cluster)
    claim = add_claim(cluster, "uploads", cluster.began, "fast-ssd", bound=False)
    message, source = 'storageclass.storage.k8s.io "fast-ssd" not found', "persistentvolume-controller"
    cluster.warn(claim, "ProvisioningFailed", message, cluster.began, every=15, source=source)
    _mount(template, persistentVolumeClaim={"claimName": "uploads"})
    for pod in release(cluster, workload, template, bind=False):
        unschedulable(cluster, pod, cluster.began, "pod has unbound immediate PersistentVolumeClaims")
    return workload.name


@finding("volume", "reference")
def missing_mounted_config(cluster):
    workload, template = target(cluster)
    _mount(template, configMap={"name": f"{workload.name}-rules"})
    message = f'MountVolume.SetUp failed for volume "files" : configmap "{workload.name}-rules" not found'
    for pod in release(cluster, workload, template):
        kubelet.wait(cluster, pod, cluster.began, "ContainerCreating")
        cluster.warn(pod, "FailedMount", message, cluster.began, every=122)
    return workload.name


@finding("volume")
def database_volume_stuck(cluster):
    database, age = cluster.database, cluster.began
    remove(cluster, database, database.pods, age + 2)
    for _ in range(database.replicas):
        schedule(cluster, pod := create_pod(cluster, database, age), age)
        kubelet.wait(cluster, pod, age, "ContainerCreating")
        volume = cluster.get("PersistentVolumeClaim", f"data-{name_of(pod)}")["spec"]["volumeName"]
        why = "Volume is already exclusively attached to one node and can't be attached to another"
        message = f'Multi-Attach error for volume "{volume}" {why}'
        cluster.warn(pod, "FailedAttachVolume", message, age, source="attachdetach-controller")
    callers_crash(cluster, database)
    return database.name


def _mount(template, **source):
    template["spec"]["volumes"] = [{"name": "files", **source}]
    main(template)["volumeMounts"] = [{"name": "files", "mountPath": "/srv/files"}]
