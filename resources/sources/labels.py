"""Where a row comes from, going by its labels or resource attributes."""

import polars as pl

# Best first. Dots in a name count as underscores.
POD = ("pod", "pod_name", "k8s_pod_name", "kubernetes_pod_name")
SERVICE = ("service", "app", "app_kubernetes_io_name", "service_name", "deployment", "statefulset", "daemonset")
NODE = ("node", "k8s_node_name", "node_name", "host", "host_name", "hostname")
INSTANCE = ("instance", "service_instance_id")
PLACE_LABELS = (*POD, *SERVICE, *NODE, *INSTANCE, "job")
UNKNOWN = "unknown_service"
NAMELESS = f"^{UNKNOWN}"
# Prometheus labels a sample with what it scraped, and these report on other things.
COLLECTORS = (
    rf"(?i){NAMELESS}|exporter|kube-state-metrics|^(nodes?|kubelet|cadvisor|blackbox|pushgateway|kubernetes-.*)$"
)


def label(*names: str, ignoring: str = "^$") -> pl.Expr:
    """The first of these that the column `labels`, a JSON object, has a value for."""
    values = (pl.col("labels").str.json_path_match(f"$.{name}") for name in names)
    return pl.coalesce(pl.when(~value.str.contains(f"{ignoring}|^$")).then(value) for value in values)


def service(ignoring: str) -> pl.Expr:
    """A job is often a whole namespace's pods, so it counts only where no pod is named."""
    job = pl.when(label(*POD, ignoring=ignoring).is_null()).then(label("job", ignoring=ignoring))
    return pl.coalesce(label(*SERVICE, ignoring=ignoring), job.str.replace(r".*/", ""))


def placed(rows: pl.DataFrame, replicas: tuple[str, ...] = INSTANCE, ignoring: str = NAMELESS) -> pl.DataFrame:
    """Adds `component`, `service` and `node`. Without a pod, the labels in `replicas` tell a service's apart."""
    pod, named, node, replica = pl.col("pod"), pl.col("service"), pl.col("node"), pl.col("replica")
    about_a_machine = pod.is_null() & named.is_null() & label("job").is_not_null()
    places = (
        rows.select(pl.col("labels").unique())
        .with_columns(
            pod=label(*POD, ignoring=ignoring), service=service(ignoring), node=label(*NODE), replica=label(*replicas)
        )
        # A container's host name is its own.
        .with_columns(node=pl.when(node.ne_missing(pod) & node.ne_missing(named)).then(node))
        .with_columns(node=node.fill_null(pl.when(about_a_machine).then(replica)))
        .select(
            "labels",
            "service",
            "node",
            component=pl.coalesce(pod, named + "@" + replica, named, node, label(*PLACE_LABELS), pl.lit(UNKNOWN)),
        )
    )
    return rows.join(places, on="labels", how="left", nulls_equal=True, maintain_order="left").drop("labels")
