"""The labels and resource attributes that say where a row comes from. Each list has its best first."""

import re
from collections.abc import Mapping

from resources.config.settings import TenantSettings

Labels = Mapping[str, str]

POD = ("pod", "pod_name", "k8s_pod_name", "kubernetes_pod_name", "container_label_io_kubernetes_pod_name")
APPLICATION = ("service_name", "app", "app_kubernetes_io_name", "k8s_app")
# What Prometheus calls the target that it scraped.
TARGET = ("service", "job")
_KINDS = ("deployment", "statefulset", "daemonset", "cronjob")
WORKLOAD = (*_KINDS, *(f"k8s_{kind}_name" for kind in _KINDS), "horizontalpodautoscaler", "k8s_hpa_name")
# Each is named for its owner, with a suffix.
JOB, REPLICA_SET = ("job_name", "k8s_job_name"), ("replicaset", "k8s_replicaset_name")
BATCH = (*JOB, "cronjob", "k8s_cronjob_name")
OWNER_KIND = ("created_by_kind", "owner_kind")
OUTSIDE_KUBERNETES = (
    *("compose_service", "container_label_com_docker_compose_service", "container_label_com_docker_swarm_service_name"),
    *("aws_ecs_task_family", "faas_name", "container_name"),
)
CLAIM = ("persistentvolumeclaim", "k8s_persistentvolumeclaim_name")
CONSUMER_GROUP = ("consumergroup", "consumer_group", "group", "group_id")
# What an exporter was pointed at.
ADDRESS = ("target", "server", "addr", "server_address")
NODE = (
    *("node", "k8s_node_name", "node_name", "kubernetes_node", "nodename"),
    *("kubernetes_io_hostname", "kubernetes_host", "kubernetes_node_name", "kubernetes_pod_node_name"),
)
NODE_ADDRESS = "internal_ip"
HOST = ("host_name", "hostname", "host")
INSTANCE = ("instance", "service_instance_id")
LOCATION = {
    "environment": ("deployment_environment_name", "deployment_environment", "environment", "env"),
    "cluster": ("k8s_cluster_name", "cluster"),
    "namespace": (
        *("namespace", "k8s_namespace_name", "kubernetes_namespace", "namespace_name", "kubernetes_namespace_name"),
        *("kubernetes_pod_namespace", "container_label_io_kubernetes_pod_namespace"),
    ),
    "service_namespace": ("service_namespace",),
}
LOCATING = tuple(name for names in LOCATION.values() for name in names)
# They tell a service's replicas apart, and nothing else.
PER_REPLICA = (*POD, *INSTANCE, *HOST, "name")
PLACING = (
    *(*PER_REPLICA, *APPLICATION, *TARGET, *WORKLOAD, *JOB, *REPLICA_SET, *OWNER_KIND, *OUTSIDE_KUBERNETES, *CLAIM),
    *(*CONSUMER_GROUP, *ADDRESS, *NODE, NODE_ADDRESS, *LOCATING, "endpoint", "container", "ingress"),
)
EXPORTED = "exported_"
# Between the words of a label's name.
SEPARATOR = "[._/-]"


def normal(name: str) -> str:
    return re.sub(SEPARATOR, "_", name.lower())


def first(labels: Labels, *names: str) -> str | None:
    return next((labels[name] for name in names if name in labels), None)


def own_names(settings: TenantSettings, *roles: str) -> list[str]:
    """The labels that the tenant's settings give those roles, or any role."""
    return [normal(name) for role, names in settings.labels if role in roles or not roles for name in names]


def pattern_of(*names: str) -> str:
    """Finds those labels with their values in a JSON object, far faster than parsing it."""
    keys = "|".join(re.escape(name).replace("_", SEPARATOR) for name in dict.fromkeys(names))
    return rf'"(?i:(?:{EXPORTED})?(?:{keys}))"\s*:\s*(?:"(?:[^"\\]|\\.)*"|\d+)'
