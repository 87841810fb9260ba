"""Names that stop resolving."""

from tests.clusters.faults.injection import complain, crash, failed_call, finding, target
from tests.clusters.scheduler import schedule
from tests.clusters.workloads import active, create_pod, remove, roll_out, scale

NO_SERVER = "dial tcp: lookup {host} on 10.96.0.10:53: read udp 10.96.0.10:53: read: connection refused"


@finding("crash")
def bad_corefile(cluster):
    """A running CoreDNS keeps its last good configuration, so the fault needs a restart too."""
    settings, dns = cluster.get("ConfigMap", "coredns", "kube-system"), cluster.dns
    settings["data"]["Corefile"] = settings["data"]["Corefile"].replace("forward", "foward")
    cluster.written(settings, cluster.began + 20)
    remove(cluster, dns, active(dns), cluster.began)
    for _ in range(dns.replicas):
        schedule(cluster, create_pod(cluster, dns, cluster.began), cluster.began)
    crash(cluster, dns, dns.pods, "/etc/coredns/Corefile:6 - Error during parsing: Unknown directive 'foward'")
    return _nothing_resolves(cluster)


@finding("replicas")
def dns_scaled_to_zero(cluster):
    scale(cluster, cluster.dns, 0, cluster.began)
    return _nothing_resolves(cluster)


@finding("routing", "reference")
def pod_uses_node_resolver(cluster):
    workload, template = target(cluster)
    template["spec"]["dnsPolicy"] = "Default"
    roll_out(cluster, workload, template, cluster.began)
    error = "dial tcp: lookup {host} on 10.0.0.2:53: no such host"
    complain(cluster, workload, failed_call(cluster, workload.calls[0], error))
    return workload.name


def _nothing_resolves(cluster):
    for workload in cluster.apps:
        complain(cluster, workload, failed_call(cluster, workload.calls[0], NO_SERVER))
    return cluster.dns.name
