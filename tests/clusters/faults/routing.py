"""Healthy pods that traffic does not reach: Services, addresses, Ingress and network policy."""

from tests.clusters.application import address_key
from tests.clusters.cluster import main
from tests.clusters.faults.injection import (
    NO_HOST,
    REFUSED,
    TIMED_OUT,
    callers_fail,
    complain,
    failed_call,
    finding,
    target,
)
from tests.clusters.resources import add_policy, service_port
from tests.clusters.workloads import roll_out


@finding("routing", "reference")
def selector_matches_nothing(cluster):
    workload, service = _edit_service(cluster)
    service["selector"] |= cluster.draw.choice([{cluster.label: f"{workload.name}-v2"}, {"track": "stable"}])
    return workload.name


@finding("routing", "reference")
def wrong_target_port(cluster):
    workload, service = _edit_service(cluster)
    service["ports"][0]["targetPort"] = workload.port + 1
    return workload.name


@finding("routing", "reference")
def unknown_port_name(cluster):
    workload, service = _edit_service(cluster)
    service["ports"][0]["targetPort"] = "web"
    return workload.name


@finding("routing", "reference")
def service_deleted(cluster):
    workload, _ = target(cluster)
    callers_fail(cluster, workload, NO_HOST)
    cluster.delete(cluster.get("Service", workload.name))
    return workload.name


@finding("routing", "reference")
def wrong_host_in_address(cluster):
    workload, template = target(cluster)
    callee = workload.calls[0]
    host = f"{callee.name}-internal"
    address = f"{host}:{service_port(cluster, callee)['port']}"
    return _readdress(cluster, workload, template, address, NO_HOST.format(host=host))


@finding("routing", "reference")
def wrong_port_in_address(cluster):
    workload, template = target(cluster)
    address = f"{workload.calls[0].name}:{service_port(cluster, workload.calls[0])['port'] + 7}"
    return _readdress(cluster, workload, template, address, TIMED_OUT.format(address=address))


@finding("routing", "reference")
def ingress_names_no_service(cluster):
    _edit_backend(cluster)["name"] += "-v2"
    return cluster.apps[-1].name


@finding("routing", "reference")
def ingress_names_no_port(cluster):
    _edit_backend(cluster)["port"]["number"] += 1
    return cluster.apps[-1].name


@finding("routing")
def policy_shuts_callers_out(cluster):
    workload, _ = target(cluster)
    rules = cluster.draw.choice([[], [{"from": [{"podSelector": {"matchLabels": {"role": "monitoring"}}}]}]])
    add_policy(cluster, "restrict-inbound", workload, cluster.began, "Ingress", rules)
    callers_fail(cluster, workload, TIMED_OUT)
    return workload.name


@finding("routing")
def policy_forgets_dns(cluster):
    workload, _ = target(cluster)
    add_policy(cluster, "stay-in-namespace", workload, cluster.began, "Egress", [{"to": [{"podSelector": {}}]}])
    complain(cluster, workload, failed_call(cluster, workload.calls[0], "dial tcp: lookup {host}: i/o timeout"))
    return workload.name


def _edit_service(cluster):
    workload, _ = target(cluster)
    cluster.written(service := cluster.get("Service", workload.name), cluster.began)
    callers_fail(cluster, workload, REFUSED)
    return workload, service["spec"]


def _edit_backend(cluster):
    cluster.written(ingress := cluster.get("Ingress", cluster.apps[-1].name), cluster.began)
    ingress["metadata"]["generation"] = 2
    cluster.event(ingress, "Sync", "Scheduled for sync", cluster.began, source="nginx-ingress-controller")
    return ingress["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]


def _readdress(cluster, workload, template, address, error):
    key = address_key(workload.calls[0])
    others = [each for each in main(template)["env"] if each["name"] != key]
    main(template)["env"] = [*others, {"name": key, "value": address}]
    roll_out(cluster, workload, template, cluster.began)
    complain(cluster, workload, f"call to {workload.calls[0].name} failed: {error}")
    return workload.name
