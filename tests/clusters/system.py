"""What a cluster runs before any application: DNS, a node agent, storage classes and an ingress controller."""

from tests.clusters.cluster import DAY, main
from tests.clusters.resources import DRIVER, STORAGE_CLASS, add_namespace, expose
from tests.clusters.workloads import declare, deploy, start_pod, template_of

AGE = 90 * DAY
COREFILE = """.:53 {
    errors
    health
    ready
    kubernetes cluster.local in-addr.arpa ip6.arpa
    forward . /etc/resolv.conf
    cache 30
    loop
    reload
}
"""


def add_system(cluster):
    for name in ("default", "kube-system", "ingress-nginx"):
        add_namespace(cluster, name)
    for name, mode in ((STORAGE_CLASS, "Immediate"), ("on-demand", "WaitForFirstConsumer")):
        cluster.add("StorageClass", None, name, cluster.age, provisioner=DRIVER, volumeBindingMode=mode)
    _add_dns(cluster)
    image, anywhere = "registry.k8s.io/kube-proxy:v1.31.4", [{"operator": "Exists"}]
    template = template_of({"k8s-app": "kube-proxy"}, "kube-proxy", image, tolerations=anywhere, hostNetwork=True)
    proxy = declare(cluster, "DaemonSet", "kube-system", "kube-proxy", template, AGE)
    for node in cluster.nodes:
        pod = start_pod(cluster, proxy, AGE, node)
        pod["status"]["podIP"] = pod["status"]["hostIP"]
    name, image = "ingress-nginx-controller", "registry.k8s.io/ingress-nginx/controller:v1.11.3"
    template = template_of({"app.kubernetes.io/name": "ingress-nginx"}, "controller", image, 80)
    expose(cluster, deploy(cluster, "ingress-nginx", name, template, AGE, 2, 80))
    cluster.add("IngressClass", None, "nginx", AGE, spec={"controller": "k8s.io/ingress-nginx"})


def _add_dns(cluster):
    cluster.add("ConfigMap", "kube-system", "coredns", AGE, data={"Corefile": COREFILE})
    template = template_of(
        {"k8s-app": "kube-dns"},
        "coredns",
        "registry.k8s.io/coredns/coredns:v1.11.3",
        53,
        dnsPolicy="Default",
        volumes=[{"name": "config-volume", "configMap": {"name": "coredns"}}],
    )
    main(template)["ports"][0]["protocol"] = "UDP"
    main(template)["volumeMounts"] = [{"name": "config-volume", "mountPath": "/etc/coredns"}]
    main(template)["readinessProbe"] = {"httpGet": {"path": "/ready", "port": 8181, "scheme": "HTTP"}}
    cluster.dns = deploy(cluster, "kube-system", "coredns", template, AGE, 2, 53)
    expose(cluster, cluster.dns, name="kube-dns", protocol="UDP")
