"""Why a pod that has a node has not started its containers."""

import re
from dataclasses import replace

from observability_assets.detection.signal import Family
from observability_assets.kubernetes.cluster import Cluster, Workload
from observability_assets.kubernetes.finding import Finding, Kind, SharedCause, kubectl, quoted
from observability_assets.kubernetes.rules import nodes
from observability_assets.kubernetes.thresholds import CERTAIN, FAINT, LIKELY, POSSIBLE, PROMPTLY, SCALE_UP, START_UP
from observability_assets.kubernetes.versions import Ref, ref_of
from resources.sources.kubernetes.objects import Container, ContainerStatus, Pod

_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError")
_CREATION = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError", "PostStartHookError")
_SANDBOX = ("FailedCreatePodSandBox", "NetworkNotReady", "FailedCreatePodContainer")
_MOUNTS = ("FailedMount", "FailedAttachVolume", "FailedMapVolume")
_NOT_THERE = re.compile(
    r'(?i)(secret|configmap)s? "[^"]+" not found|couldn\'t find key|non-existent (secret|config) key'
)
_OUT_OF_MEMORY = re.compile(r"(?i)OOM-killed|memory limit|cannot allocate memory|minimum memory")
# Each layer of the runtime repeats the image's name.
_REPEATED = re.compile(r'(?i)(failed to [a-z ]+|back-off pulling image) "[^"]*":? ?|rpc error: code = \w+ desc = ')
_RUNTIME = re.compile(r"(?i)\.sock\b|container runtime|no space left|too many open files|input/output error")
_NETWORK = re.compile(r"(?i)\bcni\b|network|IP address|no such host|dial (tcp|udp)|i/o timeout")


def not_started(cluster: Cluster, workload: Workload, pod: Pod) -> Finding | None:
    for status in (*pod.init_statuses, *pod.statuses):
        if status.waiting and status.waiting.reason in _IMAGE:
            return _pull_failure(cluster, workload, pod, status)
        if status.waiting and status.waiting.reason in _CREATION:
            events = cluster.events(pod, "Failed", "FailedPostStartHook")
            said = status.waiting.message or (events[0].message if events else "")
            return _refused(cluster, workload, pod, f"{status.waiting.reason}: {said}", "crash")
    if any(not each.waiting or each.restart_count for each in (*pod.init_statuses, *pod.statuses)):
        return None
    for event in cluster.events(pod, *_SANDBOX, *_MOUNTS)[:1]:
        found = _refused(cluster, workload, pod, str(event), "volume" if event.reason in _MOUNTS else "crash")
        # The first try often fails for a moment, as when a volume is still attached to the old pod's node.
        is_early = event.count < 2 and cluster.is_within(event.first, PROMPTLY) and found.kind in ("volume", "crash")
        return replace(found, severity=FAINT, upward=()) if is_early else found
    return None


def stalled(cluster: Cluster, workload: Workload, pod: Pod) -> Finding:
    """Nothing says why. The kubelet reports on a new pod within seconds, though a pull may take minutes."""
    since, warnings, pulls = cluster.born(pod), cluster.events(pod), cluster.events(pod, "Pulling", "Pulled")
    is_pulling = bool(pulls) and pulls[0].reason == "Pulling"
    said = quoted(pulls[0] if is_pulling else warnings[0]) if is_pulling or warnings else "no event says why"
    summary = f"Pod {pod.name} has not started on {pod.spec.node_name}: {said}"
    if not since or cluster.is_within(since, SCALE_UP if is_pulling else START_UP):
        return Finding("replicas", workload.ref, summary, FAINT, since)
    shared = SharedCause(nodes.on_node(pod.spec.node_name, summary, LIKELY, None))
    steps = (kubectl("describe", ref_of(pod)),)
    return Finding(
        "image" if is_pulling else "replicas", workload.ref, summary, POSSIBLE, since, steps, upward=(shared,)
    )


def _pull_failure(cluster: Cluster, workload: Workload, pod: Pod, status: ContainerStatus) -> Finding:
    assert status.waiting
    container = next((each for each in pod.spec.all_containers if each.name == status.name), Container())
    told = [each.message for each in cluster.events(pod, "Failed", "InspectFailed", "ErrImageNeverPull")]
    said = max([status.waiting.message, *told], key=len)
    why = f"{status.waiting.reason}: {quoted(_REPEATED.sub('', said) or said)}"
    summary = f"Container {status.name} cannot pull {container.image}: {why}"
    secrets = (Ref("Secret", pod.namespace, each.name) for each in pod.spec.image_pull_secrets)
    summary += "".join(f" Its pull secret {each.name} does not exist." for each in secrets if cluster.lacks(each))
    steps = (kubectl("set image", workload.ref, f"{status.name.lstrip('-')}=IMAGE"),)
    found = Finding("image", workload.ref, summary, CERTAIN, cluster.born(pod), steps)
    return _shared_with_node(found, pod, said)


def _refused(cluster: Cluster, workload: Workload, pod: Pod, said: str, otherwise: Kind) -> Finding:
    summary, steps = f"Pod {pod.name} cannot start: {quoted(said)}", (kubectl("edit", workload.ref),)
    found = Finding(otherwise, workload.ref, summary, CERTAIN, cluster.born(pod), steps)
    if _NOT_THERE.search(said):
        return replace(found, kind="reference")
    if _OUT_OF_MEMORY.search(said):
        return out_of_memory(found, pod.spec.containers[0] if pod.spec.containers else Container())
    if re.search(r"(?i)mount|subPath|volume", said):
        return replace(found, kind="volume")
    return _shared_with_node(found, pod, said, is_sandbox=said.startswith(_SANDBOX))


def out_of_memory(found: Finding, container: Container) -> Finding:
    limit = container.limits.get("memory")
    summary = found.summary.rstrip(".") + (f". Its memory limit is {limit}." if limit else ". It has no memory limit.")
    step = kubectl("set resources", found.blamed, f"--containers={container.name}", "--limits=memory=SIZE")
    return replace(found, kind="resources", summary=summary, steps=(step,), family=Family.OOM, may_follow=False)


def _shared_with_node(found: Finding, pod: Pod, said: str, is_sandbox: bool = False) -> Finding:
    """A pod's sandbox and network are the node's work. A registry that cannot be reached may be a wrong name."""
    is_nodes = _RUNTIME.search(said) or (is_sandbox and _NETWORK.search(said))
    if not (is_nodes or is_sandbox or _NETWORK.search(said)):
        return found
    shared = nodes.on_node(
        pod.spec.node_name, f"Pods cannot start on {pod.spec.node_name}: {quoted(said)}", CERTAIN, None
    )
    return replace(found, upward=(SharedCause(shared, workloads=1 if is_nodes else 2),))
