"""What a row is about, by OpenTelemetry's resource conventions and Prometheus's practice."""

import re
from dataclasses import dataclass, replace

from observability_assets.identity import labels as names
from observability_assets.identity import reporters
from observability_assets.identity.labels import EXPORTED, Labels, first, own_names
from observability_assets.identity.location import ANYWHERE, Location
from observability_assets.identity.pods import is_cron_job, service_of
from resources.config.settings import TenantSettings

UNKNOWN = "unknown_service"
_CONTAINER_ID = r"[0-9a-f]{12}([0-9a-f]{52})?"


@dataclass(frozen=True)
class Subject:
    component: str
    # A machine has none, and is its own node.
    service: str | None
    node: str | None
    location: Location = ANYWHERE
    # The labels that say no more than the rest of this does, so that a series' name can do without them.
    spent: tuple[str, ...] = ()


def named_subject(
    component: str, service: str | None, node: str | None, labels: Labels, settings: TenantSettings
) -> Subject:
    """For a row that names its own component."""
    service = None if component == node else service or service_of(component, settings)
    spent = tuple(key for key in (*names.LOCATING, *own_names(settings, *names.LOCATION)) if key in labels)
    return Subject(component, service, node, _location(labels, component, settings), spent)


def subject_of(resource: Labels, attributes: Labels, prefix: str, settings: TenantSettings) -> Subject:
    """`attributes` are a metric's or an alert's labels, and `prefix` is the beginning of a metric's name."""
    sender = first(resource, "service_name", *names.POD)
    if sender and not sender.startswith(UNKNOWN) and not reporters.reporter_in(sender, prefix):
        # A service that sends its own metrics labels them with whatever it works on.
        attributes = {key: attributes[key] for key in own_names(settings) if key in attributes}
    given = reporters.with_known_job({**resource, **attributes}, prefix)
    labels = _about_subject(given, prefix)
    subject = _placed(given, labels, prefix, bool(resource), settings)
    location = _location(labels, subject.component, settings, given)
    if not subject.service:
        # A node exporter in a container takes the container's id for the machine's name.
        is_named = subject.component != given.get("instance") and not re.fullmatch(_CONTAINER_ID, subject.component)
        address = reporters.machine_address(given, prefix) if is_named else ""
        location = Location(location.environment, location.cluster, address=address)
    return replace(subject, location=location, spent=_spent(attributes, subject, prefix, settings))


def _about_subject(given: Labels, prefix: str) -> Labels:
    is_lag = re.fullmatch(reporters.CONSUMER_LAG, prefix) or (not prefix and "consumergroup" in given)
    if is_lag and (group := first(given, *names.CONSUMER_GROUP)):
        # The exporter's namespace is not the consumer's.
        shared = (*names.LOCATION["environment"], *names.LOCATION["cluster"])
        return {"service_name": group, **{key: given[key] for key in shared if key in given}}
    labels = {key: value for key, value in reporters.without_reporter(given, prefix).items() if UNKNOWN not in value}
    # A service's own metric may name the background job that it ran.
    pod = first(labels, *names.POD)
    return {key: value for key, value in labels.items() if key not in names.JOB or not pod or pod.startswith(value)}


def _placed(given: Labels, labels: Labels, prefix: str, is_pushed: bool, settings: TenantSettings) -> Subject:
    pod = first(given, *own_names(settings, "pod")) or first(labels, *names.POD)
    service = first(given, *own_names(settings, "service")) or _service(labels, pod, prefix, settings)
    service = service or (None if pod else reporters.reported_on(given, prefix))
    host = first(labels, *(key for key in names.HOST if key != "host" or not reporters.is_virtual_host(given, prefix)))
    instance = first(labels, *names.INSTANCE)
    # An SDK that was given no name for its service still runs in one.
    if host and (sender := service or given.get("service_name")) and _is_pod(host, sender, labels, settings):
        pod, host = pod or host, None
    elif host and (host in (pod, service) or re.fullmatch(_CONTAINER_ID, host)):
        # A container's host name is its own.
        instance, host = instance or (host if prefix and host != service else None), None
    node = first(given, *own_names(settings, "node")) or first(labels, *names.NODE) or host
    if pod:
        return Subject(pod, service or _workload_of(pod, settings), node)
    reporter = reporters.scraped(given, prefix)
    if service:
        # Two hosts that send one service's metrics are two replicas. A database may have an exporter on each of its.
        replica = instance or (node if prefix and is_pushed else None)
        is_own = not reporter or EXPORTED + "instance" in given or f"{service}-exporter" == reporter
        return Subject(f"{service}@{replica}" if replica and is_own else service, service, node)
    if machine := node or (instance if reporter != "kube-state-metrics" else None):
        return Subject(machine, None, machine)
    # That a reporter is down is about the reporter.
    name = first(given, *((*names.APPLICATION, "job", "service") if prefix in ("", "up") else ["service_name"]))
    name = name or (None if reporter else labels.get("container")) or UNKNOWN
    return Subject(name, name, None)


def _service(labels: Labels, pod: str | None, prefix: str, settings: TenantSettings) -> str | None:
    target = labels.get("service")
    # Under the Prometheus Operator it is the Service that was scraped, which may be `basket-metrics`.
    if pod and target and ("endpoint" in labels or "exporter" in target) and _workload_of(pod, settings) != pod:
        target = None
    owned = first(labels, *names.JOB), first(labels, *names.REPLICA_SET)
    owner = re.sub(r"-\d{8,}$", "", owned[0]) if owned[0] else owned[1] and owned[1].rpartition("-")[0]
    named = labels.get("service_name") or target or first(labels, *names.APPLICATION, *names.WORKLOAD) or owner
    if named or pod:
        return named
    # A job is often a whole namespace's pods, so it counts only where no pod is named.
    container = first(labels, *names.OUTSIDE_KUBERNETES, *(["name"] if prefix == "container" else []))
    return container or labels.get("job", "").rpartition("/")[2] or first(labels, *names.CLAIM)


def _workload_of(pod: str, settings: TenantSettings) -> str:
    """A name that is known to be a pod's, and ends in a number, is a StatefulSet's."""
    service = service_of(pod, settings)
    is_kubernetes = settings.naming is None or "kubernetes" in settings.naming
    return re.sub(r"(?<=.)-\d+$", "", pod) if service == pod and is_kubernetes else service


def _is_pod(host: str, service: str, labels: Labels, settings: TenantSettings) -> bool:
    in_kubernetes = first(labels, *names.LOCATION["namespace"], *names.NODE, "k8s_cluster_name", *names.WORKLOAD)
    return service_of(host, settings) != host or bool(in_kubernetes and host.startswith(f"{service}-"))


def _location(labels: Labels, component: str, settings: TenantSettings, given: Labels | None = None) -> Location:
    parts = {
        part: first(given or labels, *own_names(settings, part)) or first(labels, *keys) or ""
        for part, keys in names.LOCATION.items()
    }
    # OpenTelemetry's exporters write `<service.namespace>/<service.name>` as the job.
    namespace, _, name = labels.get("job", "").partition("/")
    if name and name == component.partition("@")[0] and not parts["namespace"]:
        parts["service_namespace"] = parts["service_namespace"] or namespace
    is_job = first(labels, *names.BATCH) or first(labels, *names.OWNER_KIND) == "Job" or is_cron_job(component)
    return Location(**parts, workload="job" if is_job else "")


def _spent(labels: Labels, subject: Subject, prefix: str, settings: TenantSettings) -> tuple[str, ...]:
    """What differs between replicas must go, or a new pod could not be compared with the old ones."""
    always = {*names.POD, *names.INSTANCE, *names.NODE, *names.LOCATING, *names.JOB, *own_names(settings)}
    always |= {"name"} if prefix == "container" else set()
    always |= {"endpoint"} if "service" in labels and first(labels, *names.POD, *names.NODE) else set()
    return tuple(
        key
        for key, value in labels.items()
        if key.removeprefix(EXPORTED) in always
        or (value.rpartition("/")[2] in (subject.service, subject.node) and key not in ("container", "name"))
        or (key in (*names.APPLICATION, *names.TARGET, "container") and reporters.reporter_in(value, prefix))
    )
