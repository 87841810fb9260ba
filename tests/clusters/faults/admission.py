"""Pods that the API server will not create."""

from tests.clusters import resources
from tests.clusters.application import next_version
from tests.clusters.cluster import DAY, main, name_of
from tests.clusters.controllers import mebibytes, quantity, usage
from tests.clusters.faults.injection import callers_notice, crash, finding, target, targets
from tests.clusters.workloads import begin_rollout, deploy, refuse, scale, template_of


@finding("admission")
def pod_quota_full(cluster):
    return _exhaust(cluster, "pods", targets(cluster, 4))


@finding("admission")
def memory_quota_full(cluster):
    return _exhaust(cluster, "requests.memory", targets(cluster, cluster.draw.randint(1, 3)))


@finding("admission", "resources")
def above_limit_range(cluster):
    limits = [{"type": "Container", **{key: {"memory": "2Gi"} for key in ("max", "default", "defaultRequest")}}]
    cluster.add("LimitRange", cluster.namespace, "container-sizes", 89 * DAY, spec={"limits": limits})
    workload, template = target(cluster)
    main(template)["resources"]["limits"]["memory"] = "4Gi"
    return _forbid(cluster, workload, template, "maximum memory usage per Container is 2Gi, but limit is 4Gi")


@finding("admission")
def privileged_pod(cluster):
    labels = cluster.objects["Namespace", None, cluster.namespace]["metadata"]["labels"]
    labels["pod-security.kubernetes.io/enforce"] = "baseline"
    workload, template = target(cluster)
    main(template)["securityContext"] = {"privileged": True}
    rule = f'privileged (container "{main(template)["name"]}" must not set securityContext.privileged=true)'
    return _forbid(cluster, workload, template, f'violates PodSecurity "baseline:latest": {rule}')


@finding("admission", "reference")
def missing_service_account(cluster):
    workload, template = target(cluster)
    name = template["spec"]["serviceAccountName"] = f"{workload.name}-runtime"
    why = f'error looking up service account {cluster.namespace}/{name}: serviceaccount "{name}" not found'
    return _forbid(cluster, workload, template, why, named=False)


@finding("admission", "reference")
def missing_priority_class(cluster):
    workload, template = target(cluster)
    template["spec"]["priorityClassName"] = "tier-one"
    return _forbid(cluster, workload, template, "no PriorityClass with name tier-one was found", named=False)


@finding("crash", "admission")
def webhook_backend_down(cluster):
    name, namespace, hook = "policy-webhook", "policy-system", "pods.policy.example.com"
    resources.add_namespace(cluster, namespace)
    template = template_of({"app": name}, "webhook", f"{cluster.registry}/{name}:1.2.0", 8443)
    main(template)["readinessProbe"] = {"tcpSocket": {"port": 8443}}
    backend = deploy(cluster, namespace, name, template, 50 * DAY, 1, 8443)
    resources.expose(cluster, backend, 443)
    webhook = {
        "name": hook,
        "failurePolicy": "Fail",
        "clientConfig": {"service": {"namespace": namespace, "name": name, "path": "/validate", "port": 443}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": cluster.namespace}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
    }
    cluster.add("ValidatingWebhookConfiguration", None, "policy", 50 * DAY, webhooks=[webhook])
    crash(cluster, backend, backend.pods, "FATAL cannot load the policy bundle: unexpected end of file")
    why = (
        f'Internal error occurred: failed calling webhook "{hook}": failed to call webhook: '
        f'Post "https://{name}.{namespace}.svc:443/validate?timeout=10s": no endpoints available for service "{name}"'
    )
    for workload in targets(cluster, 3):
        age = cluster.began - cluster.draw.randint(5, 25)
        begin_rollout(cluster, workload, next_version(workload.template), age)
        refuse(cluster, workload, age, why)
    return name


def _exhaust(cluster, resource, workloads):
    full = quantity(resource, usage(cluster, cluster.namespace)[resource])
    age = cluster.draw.choice([cluster.began + 5, 30 * DAY])
    cluster.add("ResourceQuota", cluster.namespace, "team-budget", age, spec={"hard": {resource: full}})
    for workload in workloads:
        if workload.replicas < 4 and cluster.delivery == "rollout":
            begin_rollout(cluster, workload, next_version(workload.template), cluster.began)
        else:
            scale(cluster, workload, workload.replicas + 2, cluster.began)
        asked = "1" if resource == "pods" else quantity(resource, mebibytes(workload.template))
        amounts = f"requested: {resource}={asked}, used: {resource}={full}, limited: {resource}={full}"
        _refuse(cluster, workload, f"exceeded quota: team-budget, {amounts}")
    return cluster.namespace


def _forbid(cluster, workload, template, why, named=True):
    begin_rollout(cluster, workload, template, cluster.began, cluster.delivery)
    _refuse(cluster, workload, why, named)
    callers_notice(cluster, workload)
    return workload.name


def _refuse(cluster, workload, why, named=True):
    # Mutating admission runs before the pod's name is generated.
    pod = f"{name_of(workload.revisions[-1].owner)}-{cluster.suffix(5) if named else ''}"
    refuse(cluster, workload, cluster.began, f'pods "{pod}" is forbidden: {why}')
