"""Images that cannot be had."""

from tests.clusters import kubelet
from tests.clusters.application import next_version
from tests.clusters.cluster import main
from tests.clusters.faults.injection import finding, release, target


@finding("image")
def unknown_tag(cluster):
    workload, template = target(cluster)
    template = next_version(template)
    return _fail_pull(cluster, workload, template, f"{main(template)['image']}: not found", "NotFound")


@finding("image", "reference")
def missing_pull_secret(cluster):
    workload, template = target(cluster)
    template = next_version(template)
    template["spec"]["imagePullSecrets"] = [{"name": "registry-login-v2"}]
    why = "pull access denied, repository does not exist or may require authorization: authorization failed"
    _fail_pull(cluster, workload, template, f"{why}: no basic auth credentials")
    message = (
        "Unable to retrieve some image pull secrets (registry-login-v2); attempting to pull the image may not succeed."
    )
    for pod in workload.pods:
        if pod["status"]["phase"] == "Pending":
            cluster.warn(pod, "FailedToRetrieveImagePullSecret", message, cluster.began, every=40)
    return workload.name


@finding("image")
def unknown_registry(cluster):
    workload, template = target(cluster)
    host = "mirror.example.org"
    main(template)["image"] = f"{host}/{workload.name}:5.0.1"
    request = f'Head "https://{host}/v2/{workload.name}/manifests/5.0.1"'
    why = f"failed to do request: {request}: dial tcp: lookup {host}: no such host"
    return _fail_pull(cluster, workload, template, why)


@finding("image")
def unrendered_image_name(cluster):
    workload, template = target(cluster)
    image = main(template)["image"] = f"{cluster.registry}/{workload.name}:${{TAG}}"
    why = f'couldn\'t parse image name "{image}": invalid reference format'
    message = f'Failed to apply default image tag "{image}": {why}'
    for pod in release(cluster, workload, template):
        kubelet.wait(cluster, pod, cluster.began, "InvalidImageName", message)
        for reason, text in (("InspectFailed", message), ("Failed", "Error: InvalidImageName")):
            cluster.warn(pod, reason, text, cluster.began - 1, every=40, path=kubelet.path_of(pod))
    return workload.name


def _fail_pull(cluster, workload, template, why, code=None):
    image, age = main(template)["image"], cluster.began - 2
    error = f'failed to pull and unpack image "{image}": failed to resolve reference "{image}": {why}'
    error = f"rpc error: code = {code} desc = {error}" if code else error
    backing_off = f'Back-off pulling image "{image}"'
    for pod in release(cluster, workload, template):
        state = ("ImagePullBackOff", backing_off) if cluster.draw.random() < 0.8 else ("ErrImagePull", error)
        kubelet.wait(cluster, pod, cluster.began, *state)
        # After the first burst, the spam filter lets little but the back-off through.
        early = {"last": max(age - 90, 15), "count": 4, "path": kubelet.path_of(pod)}
        cluster.event(pod, "Pulling", f'Pulling image "{image}"', age, **early)
        for text in (f'Failed to pull image "{image}": {error}', "Error: ErrImagePull", "Error: ImagePullBackOff"):
            cluster.warn(pod, "Failed", text, age - 1, **early)
        cluster.event(pod, "BackOff", backing_off, age - 2, age % 300, age // 14, path=kubelet.path_of(pod))
    return workload.name
