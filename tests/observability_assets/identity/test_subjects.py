import pytest

from observability_assets.identity.labels import normal
from observability_assets.identity.subjects import subject_of
from resources.config.settings import TenantSettings

CART, STATE = "cart-6f7c9d8b5-k2x9p", "mon-kube-state-metrics-84756b4547-tt98v"
KUBELET = "job=kubelet service=mon-kubelet endpoint=https-metrics instance=10.0.0.4:10250 node=n1"
KSM = "job=kube-state-metrics service=mon-kube-state-metrics instance=10.1.1.7:8080 container=kube-state-metrics"
NODE_EXPORTER = "job=node-exporter service=mon-node-exporter pod=mon-node-exporter-b7x2k instance=10.0.0.4:9100"


def parsed(text):
    return {normal(key): value for key, value in (each.split("=", 1) for each in text.split())}


def subject(resource="", attributes="", prefix="other", **settings):
    return subject_of(parsed(resource), parsed(attributes), prefix, TenantSettings(**settings))


def place(found):
    return found.component, found.service, found.node


@pytest.mark.parametrize(
    ("prefix", "labels", "expected"),
    [
        ("container", f"{KUBELET} pod={CART} container=app", (CART, "cart", "n1")),
        ("container", f"{KUBELET} pod=mon-node-exporter-b7x2k", ("mon-node-exporter-b7x2k", "mon-node-exporter", "n1")),
        ("container", f"{KUBELET} pod=orders-db-0", ("orders-db-0", "orders-db", "n1")),
        ("other", KUBELET, ("n1", None, "n1")),
        ("other", f"{KUBELET} persistentvolumeclaim=data", ("data", "data", "n1")),
        ("container", "job=cadvisor instance=vm:8080 name=cart", ("cart", "cart", None)),
        ("kube_pod", f"{KSM} pod={CART}", (CART, "cart", None)),
        ("kube_pod", f"{KSM} pod={STATE} node=n9 exported_pod={CART}", (CART, "cart", None)),
        ("other", f"{KSM} pod={STATE} deployment=cart", ("cart", "cart", None)),
        ("other", f"{KSM} deployment=cart", ("cart", "cart", None)),
        ("other", f"{KSM} replicaset=cart-6f7c9d8b5", ("cart", "cart", None)),
        ("other", f"{KSM} pod={STATE} job_name=sync-29962620", ("sync", "sync", None)),
        ("kube_node", f"{KSM} pod={STATE} node=n1", ("n1", None, "n1")),
        ("other", NODE_EXPORTER, ("10.0.0.4:9100", None, "10.0.0.4:9100")),
        ("other", f"{NODE_EXPORTER} node=n1", ("n1", None, "n1")),
        ("go", NODE_EXPORTER, ("mon-node-exporter-b7x2k", "mon-node-exporter", None)),
        ("http", f"job=cart service=cart-metrics endpoint=web pod={CART}", (CART, "cart", None)),
        ("other", f"service=cart pod={CART} exported_job=mail exported_service=pay", (CART, "cart", None)),
        ("other", f"pod={CART} job_name=mail", (CART, "cart", None)),
        ("other", "job=bill-exporter instance=vm:80", ("bill-exporter@vm:80", "bill-exporter", None)),
        ("other", "job=pushgateway instance=gw:9091 exported_job=backup", ("backup", "backup", None)),
        ("nginx", "job=ingress-nginx pod=gate-b7x2k host=a.example.org exported_service=cart", ("cart", "cart", None)),
        ("other", "service=cart host=vm1", ("cart", "cart", "vm1")),
        ("kafka_consumergroup", "job=kafka-exporter instance=x:9308 consumergroup=mail", ("mail", "mail", None)),
        ("kafka", "job=kafka-exporter pod=kafka-exporter-b7x2k instance=x:9308", ("kafka", "kafka", None)),
        ("pg", "job=pg-exporter pod=pg-exporter-b7x2k server=orders.db:5432", ("orders.db", "orders.db", None)),
        ("pg", "job=postgres-exporter pod=orders-0 server=localhost:5432", ("orders-0", "orders", None)),
        ("redis", "job=redis_exporter instance=redis://cache:6379", ("cache", "cache", None)),
        ("redis", f"service=cart pod={CART}", (CART, "cart", None)),
        ("probe", "job=blackbox instance=https://shop.example.org/up", ("shop.example.org", "shop.example.org", None)),
        ("mysql", "job=mysqld-exporter instance=db1:9104", ("mysqld@db1:9104", "mysqld", None)),
        ("node", "job=servers instance=db1:9200", ("db1:9200", None, "db1:9200")),
        ("", "job=servers instance=db1:9100", ("db1:9100", None, "db1:9100")),
        ("kube_pod", f"job=ksm service=ksm instance=x:8080 pod={CART}", (CART, "cart", None)),
        ("kube_deployment", "job=ksm instance=x:8080 pod=ksm-b7x2k deployment=cart", ("cart", "cart", None)),
        ("kube_pod", f"job=kubernetes-service-endpoints node=n9 pod={CART}", (CART, "cart", None)),
        ("container", f"job=cadvisor container_label_io_kubernetes_pod_name={CART}", (CART, "cart", None)),
        ("probe", "job=checks instance=https://a.example.org/up", ("a.example.org", "a.example.org", None)),
        ("pg", "job=postgres instance=x:9187 server=orders:5432", ("orders", "orders", None)),
        ("kminion_kafka_consumer_group", "job=kminion instance=x:80 group_id=mail", ("mail", "mail", None)),
        ("requests", "job=web instance=x:80 host=a.example.org", ("web@x:80", "web", None)),
        ("other", f"service.name=unknown_service:node host.name={CART}", (CART, "cart", None)),
        ("other", "service.name=db host.name=db-0 k8s.node.name=n1", ("db-0", "db", "n1")),
        ("up", NODE_EXPORTER, ("10.0.0.4:9100", None, "10.0.0.4:9100")),
        ("up", f"{KSM} pod={STATE}", (STATE, "mon-kube-state-metrics", None)),
        ("up", KSM, ("kube-state-metrics", "kube-state-metrics", None)),
        # Alerts.
        ("", f"{KSM} pod={CART} container=app", (CART, "cart", None)),
        ("", f"{KSM} pod={STATE} deployment=cart", ("cart", "cart", None)),
        ("", f"{NODE_EXPORTER} node=n1", ("n1", None, "n1")),
        ("", "job=kubelet service=mon-kubelet", ("kubelet", "kubelet", None)),
    ],
)
def test_a_sample_or_alert_is_about_its_subject_and_not_its_reporter(prefix, labels, expected):
    assert place(subject(attributes=labels, prefix=prefix)) == expected


@pytest.mark.parametrize(
    ("resource", "expected"),
    [
        (f"service.name=cart host.name={CART}", (CART, "cart", None)),
        (f"service.name=cart k8s.pod.name={CART} host.name={CART} k8s.node.name=n1", (CART, "cart", "n1")),
        ("service.name=db k8s.namespace.name=shop host.name=db-0", ("db-0", "db", None)),
        ("service.name=cart host.name=vm-1", ("cart", "cart", "vm-1")),
        ("service.name=cart host.name=3f2a9c1d7e5b", ("cart", "cart", None)),
        ("service.name=cart service.instance.id=7", ("cart@7", "cart", None)),
        (f"service.name=unknown_service:java k8s.deployment.name=till k8s.pod.name={CART}", (CART, "till", None)),
        ("service.name=unknown_service:java", ("unknown_service:java", "unknown_service:java", None)),
        ("service.name=node", ("node", "node", None)),
        ("k8s.deployment.name=cart", ("cart", "cart", None)),
        ("k8s.node.name=n1", ("n1", None, "n1")),
        ("", ("unknown_service", "unknown_service", None)),
    ],
)
def test_a_resource_is_read_by_opentelemetrys_conventions(resource, expected):
    assert place(subject(resource, prefix="")) == expected


def test_a_services_own_metric_labels_do_not_move_it_and_a_collectors_do():
    own = subject("service.name=cart", "service=pay namespace=cache")
    scraped = subject("service.name=kubelet k8s.node.name=n1", f"pod={CART} namespace=shop", "container")
    assert (place(own), own.location.namespace) == (("cart", "cart", None), "")
    assert (place(scraped), scraped.location.namespace) == ((CART, "cart", "n1"), "shop")


def test_the_location_is_the_subjects():
    labels = f"{KSM} env=prod cluster=eu namespace=monitoring exported_namespace=shop exported_pod={CART}"
    assert subject(attributes=labels).location.text == '{"environment":"prod","cluster":"eu","namespace":"shop"}'
    node = subject(attributes=f"{KUBELET} cluster=eu namespace=kube-system")
    assert node.location.text == '{"cluster":"eu","address":"10.0.0.4"}'


def test_a_tenants_own_labels_come_first():
    found = subject(
        attributes="job=all application=cart tier=qa", labels={"service": ["application"], "environment": ["tier"]}
    )
    assert (found.service, found.location.environment) == ("cart", "qa")
