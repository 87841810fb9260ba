"""What differs between two versions of an object, in the words that a person would use."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from observability_assets.kubernetes.versions import Ref, Version

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "CronJob")
# It is a change when one of these is created, and not only when it is edited or deleted.
RESTRICTIONS = ("NetworkPolicy", "ResourceQuota", "LimitRange")
WATCHED = (*WORKLOADS, *RESTRICTIONS, "Service", "Ingress", "ConfigMap", "Node", "HorizontalPodAutoscaler")
REFERRED_TO = ("Secret", "ServiceAccount", "PersistentVolumeClaim")
MAX_SHOWN = 4
MAX_VALUE = 60
RESTARTED = "restarted at"
# Kubernetes sets these taints to follow a node's conditions.
AUTOMATIC_TAINT = "node.kubernetes.io/"
_LEFT_OUT = re.compile(r"pod-template-hash|creationTimestamp|clusterIP|podCIDR|providerID|control-plane.*/leader")
# The first that fits a field's path rewrites it.
_WORDS = (
    (r"(.*)resources\.(limit|request)s\.(.+)", r"\1\3 \2"),
    (r"(.*)env\.(.+)\.value$", r"\1env \2"),
    (r".*kubectl\.kubernetes\.io/restartedAt", RESTARTED),
    (r"metadata\.labels\.(.+)", r"label \1"),
    (r"metadata\.annotations\.(.+)", r"annotation \1"),
)


@dataclass(frozen=True)
class Change:
    ref: Ref
    # When it was made, as nearly as is known, and when it was first seen.
    at: datetime
    seen_at: datetime
    # Each field that differs, with what it was and what it is. None is no value.
    fields: dict[str, tuple[str | None, str | None]]
    # "created" or "deleted", if that is the change.
    whole: str = ""
    # When the version before was last seen.
    after: datetime | None = None

    @property
    def kind(self) -> str:
        if any(name.endswith("image") for name in self.fields):
            return "deployment"
        return "restart" if list(self.fields) == [RESTARTED] else "config"

    @property
    def is_rollout(self) -> bool:
        return self.ref.kind in WORKLOADS and bool(self.fields.keys() - {"replicas"})

    @property
    def summary(self) -> str:
        if self.whole:
            return f"{self.ref} was {self.whole}"
        told = [_told(name, *values) for name, values in self.fields.items()]
        more = f", and {len(told) - MAX_SHOWN} more" if len(told) > MAX_SHOWN else ""
        return f"{self.ref}: {', '.join(told[:MAX_SHOWN])}{more}"


def differences(old: Version, new: Version) -> dict[str, tuple[str | None, str | None]]:
    before, after = _fields(old), _fields(new)
    names = sorted(before.keys() | after.keys(), key=lambda name: (not name.endswith("image"), name))
    return {name: (before.get(name), after.get(name)) for name in names if before.get(name) != after.get(name)}


def _fields(version: Version) -> dict[str, str]:
    document = json.loads(version.body)
    spec = _under(document, "spec")
    if version.kind == "ConfigMap":
        spec = _under(document, "data")
    elif version.kind == "Node":
        taints = (each for each in spec.get("taints", ()) if not each.get("key", "").startswith(AUTOMATIC_TAINT))
        spec = {"unschedulable": spec.get("unschedulable", False), "label": _under(document, "metadata", "labels")}
        spec |= {
            f"taint {each.get('key')}": f"{each.get('value', '')}:{each.get('effect')}".lstrip(":") for each in taints
        }
    elif version.kind in (*WORKLOADS, "ReplicaSet"):
        template = _under(spec, "template") or _under(spec, "jobTemplate", "spec", "template")
        pod = dict(_under(template, "spec"))
        containers = pod.pop("containers", [])
        own = {name: value for name, value in spec.items() if name in ("replicas", "suspend", "schedule")}
        named = containers[0] if len(containers) == 1 else {each.get("name"): each for each in containers}
        spec = {**pod, **named, "metadata": _under(template, "metadata"), **(own if version.kind in WORKLOADS else {})}
    return {_worded(path): value for path, value in _flat(spec, "") if not _LEFT_OUT.search(path)}


def _under(document: Any, *path: str) -> dict[str, Any]:
    for name in path:
        document = document.get(name) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def _flat(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        value = {
            each.get("name", place): {key: part for key, part in each.items() if key != "name"} or "set"
            for place, each in enumerate(value, 1)
        }
    if isinstance(value, dict):
        for name, part in value.items():
            yield from _flat(part, f"{path}.{name}" if path else str(name))
    else:
        yield path, value if isinstance(value, str) else json.dumps(value)


def _worded(path: str) -> str:
    return next((found.expand(words) for pattern, words in _WORDS if (found := re.fullmatch(pattern, path))), path)


def _told(name: str, old: str | None, new: str | None) -> str:
    if name.endswith("image") and old and new and old.rpartition(":")[0] == new.rpartition(":")[0] != "":
        old, new = old.rpartition(":")[2], new.rpartition(":")[2]
    elif not name.endswith("image") and any(len(each) > MAX_VALUE or "\n" in each for each in (old or "", new or "")):
        return f"{name} was edited"
    return f"{name} {'none' if old is None else old} → {'none' if new is None else new}"
