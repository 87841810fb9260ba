"""Autoscalers that cannot do their work. Each is named after its workload."""

from tests.clusters.cluster import main, set_condition
from tests.clusters.faults.injection import complain, finding, target
from tests.clusters.resources import add_autoscaler
from tests.clusters.workloads import fill, roll_out, scale

SOURCE = "horizontal-pod-autoscaler"


@finding("replicas", "resources")
def autoscaler_lacks_requests(cluster):
    workload, template = target(cluster)
    # A limit alone would be copied to the request.
    for amounts in main(template)["resources"].values():
        del amounts["cpu"]
    pod, *_ = roll_out(cluster, workload, template, cluster.began)
    where = f"container {main(pod)['name']} of Pod {pod['metadata']['name']}"
    why = f"failed to get cpu utilization: missing request for cpu in {where}"
    message = f"the HPA was unable to compute the replica count: {why}"
    autoscaler = _fail(cluster, workload, "ScalingActive", "FailedGetResourceMetric", message, why)
    autoscaler["status"]["currentMetrics"] = [{"type": ""}]
    return workload.name


@finding("replicas", "reference")
def autoscaler_names_no_target(cluster):
    workload, _ = target(cluster)
    why = f'deployments/scale.apps "{workload.name}-v2" not found'
    message = f"the HPA controller was unable to get the target's current scale: {why}"
    autoscaler = _fail(cluster, workload, "AbleToScale", "FailedGetScale", message, why)
    autoscaler["spec"]["scaleTargetRef"]["name"] += "-v2"
    cluster.written(autoscaler, cluster.began)
    return workload.name


@finding("replicas", "resources")
def autoscaler_at_its_maximum(cluster):
    workload, _ = target(cluster)
    autoscaler, age = add_autoscaler(cluster, workload, utilization=340), cluster.began
    most = autoscaler["spec"]["maxReplicas"]
    scale(cluster, workload, most, age)
    fill(cluster, workload, age)
    autoscaler["status"] |= {"currentReplicas": most, "desiredReplicas": most, "lastScaleTime": cluster.ago(age)}
    message = "the desired replica count is more than the maximum replica count"
    set_condition(autoscaler, cluster.condition("ScalingLimited", True, age, "TooManyReplicas", message))
    message = f"New size: {most}; reason: cpu resource utilization (percentage of request) above target"
    cluster.event(autoscaler, "SuccessfulRescale", message, age, source=SOURCE)
    complain(cluster, workload, "request queue is full, shedding load")
    return workload.name


def _fail(cluster, workload, kind, reason, message, why):
    autoscaler = add_autoscaler(cluster, workload)
    set_condition(autoscaler, cluster.condition(kind, False, cluster.began - 10, reason, message))
    cluster.warn(autoscaler, reason, why, cluster.began - 10, every=15, source=SOURCE)
    return autoscaler
