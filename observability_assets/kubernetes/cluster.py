"""A cluster at one time, and how its objects hang together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import TypeVar

from observability_assets.kubernetes.differences import Change
from observability_assets.kubernetes.matching import has_labels
from observability_assets.kubernetes.versions import Ref, Version, ref_of
from resources.sources.kubernetes import objects
from resources.sources.kubernetes.objects import Event, Labels, Object, Pod, PodSpec, Service

Kind = TypeVar("Kind", bound=Object)
# Each of these belongs to the workload that owns it, if one does.
_STEPS = ("ReplicaSet", "ReplicationController", "Job")
_TEMPLATED = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", *_STEPS)


@dataclass(eq=False)
class Workload:
    """What a set of pods are replicas of. It may be known only from their owner references."""

    ref: Ref
    object: objects.Workload | None = None
    # Its ReplicaSets or Jobs, the oldest first.
    parts: list[objects.Workload] = field(default_factory=list)
    all_pods: list[Pod] = field(default_factory=list)

    @cached_property
    def pods(self) -> list[Pod]:
        """Those that are meant to be running."""
        return [pod for pod in self.all_pods if not pod.is_over]

    @property
    def spec(self) -> PodSpec:
        templates = [each.template for each in (self.object, *self.parts[::-1]) if each and each.template.containers]
        return next(iter([*templates, *(pod.spec for pod in self.all_pods[:1])]), PodSpec())

    @property
    def labels(self) -> Labels:
        return self.object.pod_labels if self.object and self.object.pod_labels else self._a_pods_labels

    @property
    def _a_pods_labels(self) -> Labels:
        return self.all_pods[0].labels if self.all_pods else {}

    @property
    def is_batch(self) -> bool:
        return self.ref.kind in ("Job", "CronJob")

    @property
    def wanted(self) -> int:
        if not self.object or self.is_batch:
            return len(self.pods)
        count = self.object.status.get("desiredNumberScheduled", self.object.replicas)
        return count if isinstance(count, int) else len(self.pods)

    @property
    def ready(self) -> int:
        if self.all_pods or not self.object:
            return sum(pod.is_ready for pod in self.pods)
        counts = (self.object.status.get(name) for name in ("readyReplicas", "availableReplicas", "numberReady"))
        return next((count for count in counts if isinstance(count, int)), 0)

    @property
    def template_since(self) -> datetime | None:
        """When its pods began to be made as they are now."""
        if self.parts and not self.is_batch and self.parts[-1].created:
            return self.parts[-1].created
        if self.object and (self.is_batch or self.object.revision == 1) and self.object.created:
            return self.object.created
        created = self.object.created if self.object else None
        return min(filter(None, (pod.created for pod in self.pods)), default=created)


class Cluster:
    def __init__(
        self,
        name: str,
        now: datetime,
        alive: Mapping[Ref, Version],
        listed: Set[tuple[str, str]],
        changes: list[Change],
    ) -> None:
        self.name, self.now, self.versions, self.changes, self._listed = name, now, alive, changes, listed
        self._of_kind: dict[tuple[str, str | None], list[Version]] = defaultdict(list)
        for ref, version in sorted(alive.items()):
            self._of_kind[ref.kind, None].append(version)
            self._of_kind[ref.kind, ref.namespace].append(version)
        self._selected: dict[Ref, list[Pod]] = {}

    def all(self, model: type[Kind], kind: str = "", namespace: str | None = None) -> list[Kind]:
        found = (each.object for each in self._of_kind.get((kind or model.__name__, namespace), ()))
        return [each for each in found if isinstance(each, model)]

    def get(self, model: type[Kind], ref: Ref) -> Kind | None:
        return found if (version := self.versions.get(ref)) and isinstance(found := version.object, model) else None

    def knows(self, kind: str, namespace: str = "") -> bool:
        """Whether it has all the objects of that kind there."""
        return (kind, namespace) in self._listed or (kind, "") in self._listed

    def lacks(self, ref: Ref) -> bool:
        """A kind that was not listed is unknown, and not missing."""
        return ref not in self.versions and self.knows(ref.kind, ref.namespace)

    def is_within(self, time: datetime | None, period: timedelta) -> bool:
        return time is not None and self.now - time <= period

    def changes_to(self, ref: Ref) -> list[Change]:
        return self._changes.get(ref, [])

    def changed(self, found: Object) -> datetime | None:
        """When it was last edited. Its creation is no proof that it has not been since."""
        return max(filter(None, [found.edited, *(each.at for each in self.changes_to(ref_of(found)))]), default=None)

    def events(self, found: Object, *reasons: str) -> list[Event]:
        """The newest first. With no reasons, its warnings."""
        return [
            each
            for each in self._events.get((found.kind, found.namespace, found.name), ())
            if (each.reason in reasons if reasons else each.type == "Warning")
            # A StatefulSet's new pod has the name of the old one. The kubelet gives a node's name as its uid.
            and (each.about.uid in ("", found.uid, found.name) or not found.uid)
        ]

    def born(self, pod: Pod) -> datetime | None:
        if pod.created:
            return pod.created
        told = self._events.get((pod.kind, pod.namespace, pod.name), ())
        first = min(filter(None, (each.first for each in told)), default=None)
        return first or self.workloads[self.workload_of(pod)].template_since

    def workload_of(self, found: Object) -> Ref:
        """By owner references. The ReplicaSet between a pod and its Deployment need not be listed."""
        owner = found.controller
        if not owner or (found.kind != "Pod" and found.kind not in _STEPS):
            return ref_of(found)
        if owner.kind == "Node":
            return Ref("Pod", found.namespace, found.name.removesuffix(f"-{owner.name}"))
        above = Ref(owner.kind, found.namespace, owner.name)
        if found.kind == "Pod" and owner.kind in _STEPS and above in self.versions:
            return self.workload_of(self.versions[above].object)
        if owner.kind == "ReplicaSet" and (suffix := found.labels.get("pod-template-hash")):
            return Ref("Deployment", found.namespace, owner.name.removesuffix(f"-{suffix}"))
        return above

    @cached_property
    def workloads(self) -> dict[Ref, Workload]:
        found: dict[Ref, Workload] = {}
        for each in (each for kind in _TEMPLATED for each in self.all(objects.Workload, kind)):
            workload = found.setdefault(ref := self.workload_of(each), Workload(ref))
            if ref == ref_of(each):
                workload.object = each
            else:
                workload.parts.append(each)
        for pod in self.all(Pod):
            if (ref := self.workload_of(pod)) not in found:
                found[ref] = Workload(ref)
            found[ref].all_pods.append(pod)
        for workload in found.values():
            workload.parts.sort(key=lambda each: (each.revision, each.created or self.now))
        return found

    def workloads_in(self, namespace: str) -> Sequence[Workload]:
        return self._by_namespace.get(namespace, [])

    def pods_on(self, node: str) -> Sequence[Pod]:
        return self._by_node.get(node, [])

    def selected(self, service: Service) -> list[Pod]:
        if (ref := ref_of(service)) not in self._selected:
            labelled = (self._labelled.get((service.namespace, *label), []) for label in service.selector.items())
            fewest: list[Pod] = min(labelled, key=len, default=[])
            self._selected[ref] = [pod for pod in fewest if has_labels(pod.labels, service.selector)]
        return self._selected[ref]

    def behind(self, service: Service) -> list[Workload]:
        """The workloads whose pods it selects, or would if there were any."""
        if pods := self.selected(service):
            return [self.workloads[ref] for ref in dict.fromkeys(map(self.workload_of, pods))]
        near = self.workloads_in(service.namespace) if service.selector else []
        return [each for each in near if has_labels(each.labels, service.selector)]

    @cached_property
    def _by_namespace(self) -> dict[str, list[Workload]]:
        found = defaultdict(list)
        for workload in self.workloads.values():
            found[workload.ref.namespace].append(workload)
        return found

    @cached_property
    def _by_node(self) -> dict[str, list[Pod]]:
        found = defaultdict(list)
        for pod in (pod for pod in self.all(Pod) if not pod.is_over):
            found[pod.spec.node_name].append(pod)
        return found

    @cached_property
    def _labelled(self) -> dict[tuple[str, str, str], list[Pod]]:
        found = defaultdict(list)
        for pod in (pod for pod in self.all(Pod) if not pod.is_over):
            for key, value in pod.labels.items():
                found[pod.namespace, key, value].append(pod)
        return found

    @cached_property
    def _events(self) -> dict[tuple[str, str, str], list[Event]]:
        found = defaultdict(list)
        for event in sorted(self.all(Event), key=lambda each: each.last or self.now, reverse=True):
            about = event.about
            is_global = about.kind in ("Node", "PersistentVolume", "Namespace")
            found[about.kind, "" if is_global else about.namespace or event.namespace, about.name].append(event)
        return found

    @cached_property
    def _changes(self) -> dict[Ref, list[Change]]:
        found = defaultdict(list)
        for change in self.changes:
            found[change.ref].append(change)
        return found
