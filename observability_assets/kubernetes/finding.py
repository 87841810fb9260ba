"""What a rule reports, and the kubectl steps that it proposes."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from observability_assets.detection.signal import Family
from observability_assets.kubernetes.versions import Ref

Kind = Literal[
    "admission",
    "scheduling",
    "image",
    "volume",
    "reference",
    "probe",
    "resources",
    "crash",
    "replicas",
    "routing",
    "node",
]
# The kinds that trouble in something else can bring about.
MAY_FOLLOW = ("crash", "probe")
MAX_QUOTE = 400


@dataclass(frozen=True)
class Finding:
    kind: Kind
    # A workload, Service, Ingress, node or namespace.
    blamed: Ref
    # It quotes the field or event that shows it.
    summary: str
    severity: float
    # None if the objects do not say.
    since: datetime | None
    steps: tuple[str, ...] = ()
    family: Family = Family.LIVENESS
    # What is to blame instead, if enough workloads have it in common.
    upward: tuple["SharedCause", ...] = ()
    # The workloads whose trouble follows from it.
    affected: frozenset[Ref] = frozenset()
    # Names and addresses. An error line that has one shows that it does harm.
    clues: tuple[str, ...] = ()
    # Its container fails by itself, so something that it calls may be why.
    may_follow: bool = False


@dataclass(frozen=True)
class SharedCause:
    finding: Finding
    workloads: int = 2


def namespace_ref(name: str) -> Ref:
    return Ref("Namespace", "", name)


def kubectl(verb: str, ref: Ref, *more: str) -> str:
    """A name follows its kind or an equals sign, so that it can never be taken for an option."""
    where = [f"--namespace={ref.namespace}"] if ref.namespace else []
    target = f"{ref.kind.lower()}/{ref.name}" if ref.name else ref.kind.lower()
    return shlex.join(["kubectl", *verb.split(), target, *more, *where])


def quoted(text: object) -> str:
    """Of a long message, the end says most."""
    line = " ".join(str(text).split())
    return line if len(line) <= MAX_QUOTE else f"{line[: MAX_QUOTE // 2]} … {line[-MAX_QUOTE // 2 :]}"


def some(names: Iterable[str], most: int = 3) -> str:
    every = sorted(set(names))
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if len(every) > most else "")


def earliest(*times: datetime | None) -> datetime | None:
    return min(filter(None, times), default=None)


def latest(*times: datetime | None) -> datetime | None:
    return max(filter(None, times), default=None)
