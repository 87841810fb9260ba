"""The objects that a pod names and cannot start without."""

from collections.abc import Iterator
from dataclasses import dataclass

from observability_assets.kubernetes.cluster import Cluster
from observability_assets.kubernetes.versions import Ref
from resources.sources.kubernetes.objects import PodSpec, Settings, Source


@dataclass(frozen=True)
class Reference:
    # The field that names it.
    field: str
    target: Ref
    key: str = ""
    is_optional: bool = False

    @property
    def is_mounted(self) -> bool:
        return self.field.startswith("volume")


def references(spec: PodSpec, namespace: str) -> Iterator[Reference]:
    def named(field: str, kind: str, source: Source | None) -> Iterator[Reference]:
        if source and source.name:
            yield Reference(field, Ref(kind, namespace, source.name), source.key, source.optional)

    yield from named("serviceAccountName", "ServiceAccount", Source(name=spec.service_account_name))
    for volume in spec.volumes:
        field = f"volume {volume.name}"
        yield from named(field, "PersistentVolumeClaim", Source(name=volume.claim) if volume.claim else None)
        secret = Source(name=volume.secret, optional=volume.secret_is_optional) if volume.secret else None
        yield from named(field, "Secret", secret)
        yield from named(field, "ConfigMap", volume.config_map)
    for container in spec.all_containers:
        for each in container.env_from:
            yield from named("envFrom", "Secret", each.secret_ref)
            yield from named("envFrom", "ConfigMap", each.config_map_ref)
        for variable in container.env:
            yield from named(f"env {variable.name}", "Secret", variable.secret)
            yield from named(f"env {variable.name}", "ConfigMap", variable.config_map)
    for pull in spec.image_pull_secrets:
        # A public image, or one that the node has, needs none.
        yield from named("imagePullSecrets", "Secret", Source(name=pull.name, optional=True))


def broken_references(cluster: Cluster, spec: PodSpec, namespace: str, said: str) -> Iterator[tuple[Reference, str]]:
    """Each with what is wrong. What Kubernetes has `said` counts for a kind that was not listed."""
    for each in references(spec, namespace):
        if each.is_optional:
            continue
        is_reported = f'{each.target.kind.lower()} "{each.target.name}" not found' in said
        if cluster.lacks(each.target) or (is_reported and each.target not in cluster.versions):
            yield each, f"{each.field} names the {each.target}, which does not exist"
        elif each.key and _lacks_key(cluster.get(Settings, each.target), each.key):
            yield each, f"{each.field} names the key {each.key}, which the {each.target} does not have"


def _lacks_key(found: Settings | None, key: str) -> bool:
    return found is not None and found.data is not None and key not in found.data and key not in found.binary_data
