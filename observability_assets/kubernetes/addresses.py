"""The Services that a workload calls, going by the addresses in its environment and arguments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from observability_assets.kubernetes.cluster import Cluster, Workload
from observability_assets.kubernetes.versions import Ref
from resources.sources.kubernetes.objects import Container, Service, Settings

_ADDRESS = re.compile(
    r"(?:^|[\s,;])(?P<scheme>[a-z][\w+:.-]*:///?(?:[^\s/@]*@)?)?"
    r"(?P<host>[a-z][a-z0-9-]*(?:\.[a-z0-9-]+)*)\.?(?::(?P<port>\d{2,5}))?(?=$|[\s,;/?])"
)
_NAMES_A_HOST = re.compile(r"(?i)(addr(ess)?|host(name)?|endpoint|server|url|uri|broker|upstream|backend)(e?s)?$")
# Where it listens itself, and where it sends telemetry. No request waits for those.
_NOT_CALLED = re.compile(
    r"(?i)listen|bind|advertis|public|external|allowed|origin|no_proxy|image|version|^-*(host(name)?|addr(ess)?)$"
    r"|otel|otlp|jaeger|zipkin|statsd|collector|trac(e|ing)|sentry|metric|telemetry|^dd_|profil"
)
_NOT_HOSTS = ("localhost", "true", "false", "none", "null", "auto", "kubernetes", "hostname")


@dataclass(frozen=True)
class Address:
    caller: Ref
    # The variable or flag, and the ConfigMap that it is from, if any.
    field: str
    source: Ref | None
    host: str
    port: int | None
    # It need not exist.
    service: Ref
    is_variable: bool = True

    def __str__(self) -> str:
        return f"{self.field} is {self.host}" + (f":{self.port}" if self.port else "")


def addresses_of(cluster: Cluster, workload: Workload) -> Iterator[Address]:
    spec, namespace = workload.spec, workload.ref.namespace
    aliases = str([each.get("hostnames") for each in spec.host_aliases])
    for container in spec.containers:
        settings = {name: (value, source) for name, value, source in _settings(cluster, container, namespace)}
        for name, (value, source) in settings.items():
            for host, port in _hosts(name, value):
                beside = settings.get(re.sub(r"(?i)host(name)?$", "PORT", name), ("", None))[0]
                number = port or (int(beside) if re.fullmatch(r"\d{2,5}", beside) else None)
                if repr(host) not in aliases and (service := _service_at(cluster, host, namespace)):
                    yield Address(workload.ref, name, source, host, number, service, not name.startswith("-"))


def _settings(cluster: Cluster, container: Container, namespace: str) -> Iterator[tuple[str, str, Ref | None]]:
    def data(name: str) -> dict[str, str]:
        found = cluster.get(Settings, Ref("ConfigMap", namespace, name))
        return (found and found.data) or {}

    for name in (each.config_map_ref.name for each in container.env_from if each.config_map_ref):
        yield from ((key, value, Ref("ConfigMap", namespace, name)) for key, value in data(name).items())
    for each in container.env:
        if source := each.config_map:
            yield each.name, data(source.name).get(source.key, ""), Ref("ConfigMap", namespace, source.name)
        else:
            yield each.name, each.value, None
    for argument in (*container.command, *container.args):
        flag, _, value = argument.partition("=")
        if flag.startswith("-"):
            yield flag, value, None


@lru_cache(maxsize=1 << 14)
def _hosts(name: str, value: str) -> list[tuple[str, int | None]]:
    if _NOT_CALLED.search(name) or "\n" in value:
        return []
    is_named = _NAMES_A_HOST.search(name)
    return [
        (each["host"], int(each["port"]) if each["port"] else None)
        for each in _ADDRESS.finditer(value)
        if each["host"] not in _NOT_HOSTS and (each["port"] or each["scheme"] or (is_named and " " not in value))
        if not (each["scheme"] or "").startswith(("file", "unix", "s3", "gs:", "sqlite"))
    ]


def _service_at(cluster: Cluster, host: str, namespace: str) -> Ref | None:
    """None for a name outside the cluster."""
    parts = host.split(".")
    if "svc" in parts[2:]:
        place = parts.index("svc", 2)
        return Ref("Service", parts[place - 1], parts[place - 2])
    if len(parts) == 1:
        return Ref("Service", namespace, host)
    if len(parts) > 2:
        return None
    # One pod of a headless Service, or a Service of another namespace.
    if (headless := Ref("Service", namespace, parts[1])) in cluster.versions:
        return headless
    return Ref("Service", parts[1], parts[0]) if cluster.all(Service, namespace=parts[1]) else None
