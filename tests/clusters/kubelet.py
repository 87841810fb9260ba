"""The statuses and Events that a kubelet writes for a bound pod."""

from tests.clusters.cluster import is_ready, main, name_of, set_condition

MAX_BACKOFF = 300
START_UP = 8


def run(cluster, pod, age):
    statuses = []
    for container in pod["spec"]["containers"]:
        statuses.append(_status(cluster, container, {"running": {"startedAt": cluster.ago(age - 2)}}, ready=True))
        _started(cluster, pod, container, age - 2)
    pod["status"] |= {"phase": "Running", "containerStatuses": statuses, "podIP": cluster.address("10.244")}
    set_condition(pod, cluster.condition("PodReadyToStartContainers", True, age - 1))
    set_condition(pod, cluster.condition("Initialized", True, age))
    for kind in ("Ready", "ContainersReady"):
        set_condition(pod, cluster.condition(kind, True, age - START_UP))


def unready(cluster, pod, age):
    pod["status"]["containerStatuses"][0]["ready"] = False
    names = " ".join(each["name"] for each in pod["status"]["containerStatuses"] if not each["ready"])
    message = f"containers with unready status: [{names}]"
    for kind in ("Ready", "ContainersReady"):
        set_condition(pod, cluster.condition(kind, False, age, "ContainersNotReady", message))


def wait(cluster, pod, age, reason, message=None):
    """The main container has never started. Sidecars have, unless there is no sandbox."""
    state = {"waiting": {"reason": reason} | ({"message": message} if message else {})}
    containers = pod["spec"]["containers"]
    stuck = containers if reason in ("ContainerCreating", "PodInitializing") else containers[:1]
    running = {"running": {"startedAt": cluster.ago(age - 2)}}
    pod["status"]["containerStatuses"] = [
        _status(cluster, each, state) if each in stuck else _status(cluster, each, running, ready=True)
        for each in containers
    ]
    has_sandbox = reason != "ContainerCreating"
    if has_sandbox:
        pod["status"]["podIP"] = cluster.address("10.244")
    set_condition(pod, cluster.condition("PodReadyToStartContainers", has_sandbox, age))
    set_condition(pod, cluster.condition("Initialized", True, age))
    unready(cluster, pod, age)


def crash_loop(cluster, pod, age, code=1, reason="Error", lives=3, message=None, init=False):
    """Returns the ages of its exits. A snapshot may catch it backing off, just dead, or briefly running."""
    was_ready = is_ready(pod)
    if init:
        wait(cluster, pod, age, "PodInitializing")
    elif not was_ready:
        run(cluster, pod, age)
        cluster.events[pod["metadata"]["uid"]] = cluster.events.get(pod["metadata"]["uid"], [])[:1]
    container = pod["spec"]["initContainers"][0] if init else main(pod)
    exits, delay = [age if was_ready else age - 2 - lives], 0
    while exits[-1] - delay - lives > 0:
        exits.append(exits[-1] - delay - lives)
        delay = min(max(delay * 2, 10), MAX_BACKOFF)

    def ended(at):
        times = {"startedAt": cluster.ago(at + lives), "finishedAt": cluster.ago(at)}
        if reason == "StartError":
            times["startedAt"] = "1970-01-01T00:00:00Z"
        return {"terminated": {"exitCode": code, "reason": reason, **times} | ({"message": message} if message else {})}

    restarts, last = len(exits) - 1, ended(exits[-1])
    where = f"{name_of(pod)}_{pod['metadata']['namespace']}({pod['metadata']['uid']})"
    if exits[-1] < delay and (exits[-1] > 12 or not restarts):
        pause = f"{delay // 60}m{delay % 60}s" if delay >= 60 else f"{delay}s"
        text = f"back-off {pause} restarting failed container={container['name']} pod={where}"
        state = {"waiting": {"reason": "CrashLoopBackOff", "message": text}}
    elif exits[-1] < delay:
        state, last = last, ended(exits[-2])
    else:
        state, restarts = {"running": {"startedAt": cluster.ago(exits[-1] - delay)}}, restarts + 1
    status = _status(cluster, container, state) | {"lastState": last, "restartCount": restarts}
    status |= _identity(cluster, container)
    path = f"spec.{'initContainers' if init else 'containers'}{{{container['name']}}}"
    if init:
        pod["status"]["initContainerStatuses"] = [status]
        text = f"containers with incomplete status: [{container['name']}]"
        set_condition(pod, cluster.condition("Initialized", False, age, "ContainersNotInitialized", text))
    else:
        pod["status"]["containerStatuses"][0] = status
        # With no readiness probe it is ready whenever it runs, so the condition is as young as its last exit.
        unready(cluster, pod, age if "readinessProbe" in container else exits[-1])
    _started(cluster, pod, container, age - 2, exits[-1] + lives, restarts + 1, path, reason != "StartError")
    if len(exits) > 1:
        text = f"Back-off restarting failed container {container['name']} in pod {where}"
        # The kubelet's spam filter lets one Event through every five minutes after the first burst.
        cluster.warn(pod, "BackOff", text, exits[1], last=exits[1] % 300, count=int(exits[1] // 13) + 1, path=path)
    return exits


def finish(cluster, pod, age, code=0):
    """A running pod ends for good."""
    for status in pod["status"]["containerStatuses"]:
        times = {"startedAt": status["state"]["running"]["startedAt"], "finishedAt": cluster.ago(age)}
        ended = {"exitCode": code, "reason": "Error" if code else "Completed", **times}
        status |= {"state": {"terminated": ended}, "ready": False, "started": False}
    pod["status"]["phase"] = "Failed" if code else "Succeeded"
    set_condition(pod, cluster.condition("PodReadyToStartContainers", False, age))
    for kind in ("Ready", "ContainersReady"):
        set_condition(pod, cluster.condition(kind, False, age, "PodFailed" if code else "PodCompleted"))


def evict(cluster, pod, age, message):
    finish(cluster, pod, age, 137)
    pod["status"] |= {"reason": "Evicted", "message": message}
    if message.startswith("The node"):
        set_condition(pod, cluster.condition("DisruptionTarget", True, age, "TerminationByKubelet", message))
    cluster.warn(pod, "Evicted", message, age)
    cluster.event(pod, "Killing", f"Stopping container {main(pod)['name']}", age, path=path_of(pod))


def path_of(pod):
    return f"spec.containers{{{main(pod)['name']}}}"


def _status(cluster, container, state, ready=False):
    status = {"name": container["name"], "image": container["image"], "imageID": "", "state": state, "lastState": {}}
    status |= {"ready": ready, "started": "running" in state, "restartCount": 0}
    return status if "waiting" in state else status | _identity(cluster, container)


def _identity(cluster, container):
    image = container["image"].rpartition(":")[0]
    return {"containerID": f"containerd://{cluster.digest()}", "imageID": f"{image}@sha256:{cluster.digest()}"}


def _started(cluster, pod, container, first, last=None, count=1, path=None, starts=True):
    messages = {
        "Pulled": f'Container image "{container["image"]}" already present on machine',
        "Created": f"Created container {container['name']}",
    }
    if starts:
        messages["Started"] = f"Started container {container['name']}"
    for reason, message in messages.items():
        cluster.event(pod, reason, message, first, last, count, path=path or f"spec.containers{{{container['name']}}}")
