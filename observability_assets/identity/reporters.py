"""Exporters and collectors report on other things. Prometheus labels each sample with the reporter all the same."""

import re
from urllib.parse import urlsplit

from observability_assets.identity import labels as names
from observability_assets.identity.labels import EXPORTED, Labels, first

# By the first word of their metrics' names.
STORES = {
    **{name: name for name in ("mysql", "redis", "mongodb", "elasticsearch", "rabbitmq", "memcached", "kafka")},
    **dict.fromkeys(("pg", "postgresql"), "postgres"),
}
# A process says these of itself, even if it is a reporter.
_OF_ITSELF = ("process", "go", "promhttp", "scrape", "otelcol")
_PROXIES = ("nginx", "ingress", "http", "traefik", "caddy", "haproxy", "envoy")
_ON_NODES = ("node", "windows")
CONSUMER_LAG = r"(?:kminion_)?kafka_consumer_?group|burrow_kafka_consumer"
_OBJECTS = ("pod", "node", "deployment", "statefulset", "daemonset", "replicaset", "job", "cronjob")
# The names of these metrics give their reporter, whatever its job is called.
_REPORTED_BY = {
    **{f"kube_{kind}": "kube-state-metrics" for kind in (*_OBJECTS, "horizontalpodautoscaler")},
    **dict.fromkeys(_ON_NODES, "node-exporter"),
    "probe": "blackbox",
}
_INSTANCES = {"node-exporter": r":(9100|9182)$", "blackbox": r"^https?://"}
# The beginnings of a metric's name that the rules ask about. Any other is OTHER, and an alert has none.
PREFIX = "|".join([CONSUMER_LAG, *_REPORTED_BY, "container", "up", *STORES, *_OF_ITSELF, *_PROXIES])
OTHER = "other"
# In place of OTHER, for a name that has one of these words anywhere.
REQUESTS, REQUEST_WORDS = "requests", "_(http|requests?|responses?)(_|$)"

_REPORTER = re.compile(
    r"kube-state-metrics|kubelet|cadvisor|blackbox|pushgateway|ingress-nginx|nginx-ingress|otel-?col|opentelemetry-col"
    rf"|^nodes?$|^kubernetes-|(node|windows|mysqld|{'|'.join(STORES.values())}|postgresql|kafka-lag)[-_]?exporter"
)
_NAMING = (*names.APPLICATION, *names.TARGET)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def reporter_in(name: str | None, prefix: str) -> str | None:
    """A service may be called `invoice-exporter`, so that word alone counts only on a database's metrics."""
    found = _REPORTER.search((name or "").lower().replace("_", "-"))
    return found[0] if found else name if name and "exporter" in name and prefix in STORES else None


def scraped(labels: Labels, prefix: str) -> str | None:
    """The reporter that the labels name, if any."""
    return next(filter(None, (reporter_in(labels.get(key), prefix) for key in _NAMING)), None)


def with_known_job(labels: Labels, prefix: str) -> Labels:
    """A scrape job may have any name. If the metric's name gives the reporter, the job is named for that."""
    job, instance = labels.get("job"), labels.get("instance", "")
    if not job or not instance or scraped(labels, prefix):
        return labels
    is_pointed = prefix in STORES and job in (prefix, STORES[prefix]) and _address(labels)
    reporter = f"{job}-exporter" if is_pointed else _REPORTED_BY.get(prefix)
    if prefix in ("", "up"):
        # An alert has no metric's name, and must be about the same thing as the metric that it watches.
        reporter = next((name for name, form in _INSTANCES.items() if re.search(form, instance)), None)
    if not reporter or (not prefix.startswith("kube_") and first(labels, *names.POD)):
        return labels
    own = {key: reporter for key in _NAMING if labels.get(key) == job or (key == "service" and "endpoint" in labels)}
    if prefix.startswith("kube_") and prefix != "kube_pod" and "pod" in labels:
        own["pod"] = reporter
    return {**labels, **own}


def machine_address(labels: Labels, prefix: str) -> str:
    """For a row about a machine. An instance is the machine's own address only if the reporter runs on each."""
    is_own = re.match("node|windows|kubelet|cadvisor", scraped(labels, prefix) or "") or prefix in _ON_NODES
    return without_port(labels.get(names.NODE_ADDRESS) or (labels.get("instance", "") if is_own else ""))


def without_port(address: str) -> str:
    return re.sub(r"^\[(.*)\](?::\d+)?$|^([^:]*):\d+$", r"\1\2", address)


def without_reporter(labels: Labels, prefix: str) -> Labels:
    """The labels that are about the subject."""
    pod = first(labels, *names.POD)
    # That a node's exporter is not up is how a dead node shows.
    is_own = prefix in _OF_ITSELF or (prefix == "up" and not (reporter_in(pod, "") or "").startswith(_ON_NODES))
    if pod and is_own and EXPORTED + "pod" not in labels:
        return {key: value for key, value in labels.items() if key not in names.TARGET or not reporter_in(value, "")}
    reporters = {key: found for key in _NAMING if (found := reporter_in(labels.get(key), prefix))}
    exported = {key.removeprefix(EXPORTED): value for key, value in labels.items() if key.startswith(EXPORTED)}
    # A service's own metric may have a label `job` or `service` too, which Prometheus renames in the same way.
    names_another = exported.keys() & {*names.TARGET, "instance", "node"} and (reporters or "namespace" in exported)
    gone = set(reporters)
    if prefix.startswith("kube_") and prefix != "kube_node" and labels.get("job") == "kubernetes-service-endpoints":
        # That job adds the node on which kube-state-metrics runs.
        gone |= set(names.NODE)
    if "pod" in exported or names_another:
        gone |= {*_NAMING, *names.POD, *names.INSTANCE, "endpoint"}
        gone |= set() if prefix in ("kube_pod", "kube_node") and pod is None else set(names.NODE)
    elif (own := reporter_in(pod, prefix)) and prefix != "kube_pod" and (own in reporters.values() or prefix in STORES):
        gone |= {*names.POD, *(() if own.startswith(_ON_NODES) else (*names.INSTANCE, *names.NODE))}
        gone -= set(names.NODE) if own == "kube-state-metrics" else set()
    else:
        exported = {}
    return {**{key: value for key, value in labels.items() if key not in gone}, **exported}


def reported_on(labels: Labels, prefix: str) -> str | None:
    """The database, broker or probed address behind a reporter. `labels` still have the reporter's own."""
    reporters = [name for key in (*_NAMING, *names.POD) if reporter_in(name := labels.get(key, ""), prefix)]
    if prefix == "probe" or (not prefix and any("blackbox" in name for name in reporters)):
        return _host_of(first(labels, "target", "instance"))
    exporter = next((name for name in reporters if "exporter" in name), "")
    if prefix not in STORES and not any(store in exporter for store in STORES.values()):
        return None
    return _address(labels) or re.sub(r"prometheus-|[-_]?exporter.*|.*/", "", exporter) or STORES.get(prefix)


def is_virtual_host(labels: Labels, prefix: str) -> bool:
    """Whether the label `host` is the one that a request asked for."""
    is_scraped_server = prefix == REQUESTS and "instance" in labels
    return prefix in _PROXIES or is_scraped_server or bool(first(labels, *names.POD, "ingress"))


def _address(labels: Labels) -> str | None:
    # An exporter that serves many databases is given each as the instance.
    instance = labels.get("instance", "")
    return _host_of(first(labels, *names.ADDRESS) or (instance if "://" in instance else None))


def _host_of(address: str | None) -> str | None:
    try:
        host = address and urlsplit(address if "://" in address else f"//{address}").hostname
    except ValueError:
        return None
    return host if host not in _LOOPBACK else None
