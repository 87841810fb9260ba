"""A fault as the simulator applies it, and the answer that it deserves."""

from dataclasses import dataclass, field
from enum import Enum, auto


class Site(Enum):
    """Where in a request an effect applies."""

    WORK = auto()
    HANDSHAKE = auto()
    POOL = auto()
    DEPENDENCY = auto()
    POLL = auto()


@dataclass(frozen=True)
class Failure:
    exception: str
    message: str
    code: int | None = 500
    """The HTTP status, or None if nothing answered."""


@dataclass(frozen=True)
class Effect:
    site: Site
    target: str | None
    """The service or dependency, or None for all."""
    when: dict[str, str] = field(default_factory=dict)
    """The facts that a request must have, such as its customer or its replica's zone."""
    share: float = 1
    delay_ms: float = 0
    timeout_ms: float = 0
    """The failure happens only if the delay reaches this."""
    failure: Failure | None = None
    after_s: float = 0


@dataclass(frozen=True)
class Expected:
    """With neither a service nor a component, the verdict must be `no_anomaly`."""

    service: str | None = None
    component: str | None = None
    scopes: list[dict[str, str]] = field(default_factory=lambda: [{}])
    """Any one of these is right."""
    reason: str | None = None
    not_reason: str | None = None


@dataclass(frozen=True)
class Scenario:
    expected: Expected
    effects: list[Effect] = field(default_factory=list)
    spread: tuple[str, ...] = ()
    """Facts that must vary among the affected requests, or a narrower answer would be as good."""
    gauges: dict[tuple[str, str], float] = field(default_factory=dict)
    """Levels during the fault, by subject and metric."""
    new_variant: tuple[str, str, float] | None = None
    """A service, its flag's new variant, and the share of requests that get it."""
    huge_trace_in: str | None = None
    catalogue: bool = False
