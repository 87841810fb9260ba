"""The steps that many faults share. A fault breaks a cluster, and returns the component to blame."""

from tests.clusters import kubelet
from tests.clusters.cluster import HOUR, is_ready, name_of
from tests.clusters.scheduler import schedule
from tests.clusters.workloads import active, begin_rollout, clone, create_pod

REFUSED = "dial tcp {address}: connect: connection refused"
TIMED_OUT = "dial tcp {address}: i/o timeout"
NO_HOST = "dial tcp: lookup {host} on 10.96.0.10:53: no such host"


def finding(*kinds):
    """Marks a fault, with the findings that an operator would accept for it."""

    def mark(inject):
        inject.findings = frozenset(kinds)
        return inject

    return mark


def targets(cluster, count, fits=None):
    """Services behind the front that no wart has just rolled out."""
    settled = [each for each in cluster.apps[:-1] if each.revisions[-1].age > HOUR and (not fits or fits(each))]
    return cluster.draw.sample(settled, min(count, len(settled)))


def target(cluster, fits=None):
    """With a copy of its template to spoil."""
    (workload,) = targets(cluster, 1, fits)
    return workload, clone(workload.template)


def release(cluster, workload, template, bind=True):
    """Returns the new pods of a release that will never become ready."""
    wanted = begin_rollout(cluster, workload, template, cluster.began, cluster.delivery)
    callers_notice(cluster, workload)
    pods = [create_pod(cluster, workload, cluster.began) for _ in range(wanted)]
    if bind:
        for pod in pods:
            schedule(cluster, pod, cluster.began)
    return pods


def close_node(cluster, node):
    """The scheduler would have put elsewhere the pods that warts have started since the fault began."""
    other = next(each for each in cluster.nodes[1:] if each is not node)
    for pod in cluster.all("Pod"):
        age = cluster.age_of(pod["metadata"]["creationTimestamp"])
        if pod["spec"].get("nodeName") == name_of(node) and age <= cluster.began:
            del cluster.events[pod["metadata"]["uid"]][0]
            schedule(cluster, pod, age, other)
    return node


def callers_of(cluster, workload):
    return [each for each in cluster.apps if workload in each.calls]


def callers_notice(cluster, workload):
    if not any(map(is_ready, workload.pods)):
        callers_fail(cluster, workload, REFUSED)


def callers_fail(cluster, workload, error):
    for caller in callers_of(cluster, workload):
        complain(cluster, caller, failed_call(cluster, workload, error))


def failed_call(cluster, callee, error):
    service = cluster.get("Service", callee.name)["spec"]
    host = callee.name if service["clusterIP"] == "None" else service["clusterIP"]
    address = f"{host}:{service['ports'][0]['port']}"
    return f"call to {callee.name} failed: {error.format(address=address, host=callee.name)}"


def complain(cluster, workload, message):
    ready = [pod for pod in workload.pods if is_ready(pod)]
    for age in range(cluster.began - 10, 0, -15):
        if pods := [pod for pod in ready if cluster.age_of(pod["metadata"]["creationTimestamp"]) > age]:
            cluster.log(workload, cluster.draw.choice(pods), age, f"ERROR {message}")


def crash(cluster, workload, pods, last_words=None, age=None, **how):
    for pod in pods:
        since = min(age or cluster.began, cluster.age_of(pod["metadata"]["creationTimestamp"]))
        for ended in kubelet.crash_loop(cluster, pod, since, **how):
            if last_words:
                cluster.log(workload, pod, ended, last_words)


def callers_crash(cluster, workload):
    """They exit when they lose it, a little after it went."""
    for caller in callers_of(cluster, workload):
        pods = [pod for pod in active(caller) if is_ready(pod)]
        age = cluster.began - cluster.draw.randint(5, 25)
        crash(cluster, caller, pods, f"FATAL {failed_call(cluster, workload, REFUSED)}", age)
    for caller in callers_of(cluster, workload):
        callers_notice(cluster, caller)
