"""What a detector reports, and the comparison that it is asked to make."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum

from resources.config.clock import Window, iso
from resources.config.errors import InputError

MAX_WINDOW = timedelta(days=92)
# Long enough for two samples of a metric that comes every five minutes.
JUST_BEFORE = timedelta(minutes=10)


class Family(StrEnum):
    CPU = "cpu"
    MEMORY = "memory"
    DISK = "disk"
    NETWORK = "network"
    LATENCY = "latency"
    ERRORS = "errors"
    TRAFFIC = "traffic"
    LIVENESS = "liveness"
    QUEUE = "queue"
    POOL = "pool"
    GC = "gc"
    THROTTLING = "throttling"
    RESTARTS = "restarts"
    OOM = "oom"
    EXPIRY = "expiry"
    OTHER = "other"


RESOURCES = (Family.CPU, Family.MEMORY, Family.DISK)
# A process that is down, or was.
OUTAGES = (Family.LIVENESS, Family.RESTARTS, Family.OOM)


@dataclass(frozen=True)
class Component:
    """A pod, a node, or a service that telemetry names directly. A node has no service."""

    name: str
    service: str | None
    # "slice" for an attribute's value that cuts across services, such as a zone, or "namespace". It has no service.
    group: str = ""

    @property
    def is_slice(self) -> bool:
        return self.group == "slice"

    @property
    def level(self) -> str:
        if self.group:
            return self.group
        return "node" if self.service is None else "service" if self.service == self.name else "pod"

    @property
    def owner(self) -> "Component":
        """A pod's service. A service or node is its own."""
        return Component(self.service, self.service) if self.service else self


@dataclass(frozen=True)
class Measured:
    """Where a summary's numbers come from, so that its chart can show the same. It is not stored."""

    # Rows of the detector's panel, in the telemetry that the signal was found in.
    series: tuple[int, ...] = ()
    # What was counted, if the detector counts several things.
    count: str = ""
    # The usual level that the summary names.
    usual: float | None = None
    # For a slice, its name and the share of it that was harmed, and then the same for the rest.
    shares: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class Signal:
    detector: str
    family: Family
    component: Component
    # The metric, operation, log line or peer that is unusual.
    subject: str
    onset: datetime
    detected_at: datetime
    severity: float
    summary: str
    # Whether the measure went up.
    rose: bool = True
    # The attribute values that it is confined to, and the other services whose trouble it accounts for.
    scope: tuple[tuple[str, str], ...] = ()
    covers: frozenset[str] = frozenset()
    # What is wrong in Kubernetes, and the kubectl commands that would put it right or show more.
    finding: str = ""
    steps: tuple[str, ...] = ()
    # The share of its severity that lasted, and how many times the usual level it is, where that is known.
    held: float = 1.0
    growth: float = 0.0
    # How many times its usual traffic the service had, where that is known.
    load: float = 0.0
    # Whether a resource is used up or soon will be, or something that was up is down.
    at_limit: bool = False
    # Whether it is, in itself, grounds for an incident or a cause.
    alarming: bool = True
    measured: Measured = field(default=Measured(), compare=False)

    @property
    def kind(self) -> str:
        return f"{self.detector} {self.family}"

    @property
    def id(self) -> str:
        identity = "\0".join([self.family, self.component.name, self.subject, iso(self.onset), iso(self.detected_at)])
        return f"{self.detector}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


@dataclass(frozen=True)
class ComparisonWindow:
    """A window, and the baseline that it is judged against."""

    window: Window
    baseline: Window
    # The user vouches for a baseline that they name. A trailing one may hold earlier faults.
    known_good: bool = False
    # Whether a single unusual sample counts in full.
    one_is_enough: bool = False
    # Whether it is one of those that are judged every minute, unasked.
    is_routine: bool = False

    def __post_init__(self) -> None:
        for name, period in (("window", self.window), ("baseline", self.baseline)):
            if period.length > MAX_WINDOW:
                raise InputError(f"the {name} ({period}) is longer than {MAX_WINDOW.days} days; shorten it")
        if self.baseline.overlaps(self.window):
            raise InputError(f"the baseline ({self.baseline}) overlaps the window ({self.window}); move one of them")

    @property
    def just_before(self) -> Window | None:
        """If the baseline is further away, these minutes show what already differed from it."""
        before = Window(self.window.start - JUST_BEFORE, self.window.start)
        return None if before.overlaps(self.baseline) else before

    @property
    def periods(self) -> list[Window]:
        """All that an answer reads."""
        return [self.baseline, *filter(None, [self.just_before]), self.window]


def comparison_of(window: Window, baseline: Window | None = None) -> ComparisonWindow:
    return (
        ComparisonWindow(window, baseline, known_good=True)
        if baseline
        else ComparisonWindow(window, window.hour_before())
    )
