"""What a detector says about itself, so that later stages need not know it by name."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pyoxigraph import NamedNode

from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry


@dataclass(frozen=True)
class Example:
    """What a report shows for a signal: its log lines, or the trace of the slowest, shortest or first failed span."""

    pick: Literal["lines", "slowest", "shortest", "failed"]
    # The signal's subject is an operation, and the span must be one of its own.
    of_operation: bool = False


@dataclass(frozen=True, kw_only=True)
class Detector:
    # Stored in signals, their ids and the priors, so it cannot be changed freely.
    name: str
    # Raise it when the same telemetry would give other signals, so that stored hours are built again.
    version: int = 1
    # None if other detectors' functions report its signals.
    detect: Callable[[Telemetry, ComparisonWindow], Iterable[Signal]] | None
    # One for each family that it reports.
    weights: Mapping[Family, float]
    ontology_class: NamedNode
    source: Literal["metrics", "traces", "logs", "kubernetes"]
    chart: Callable[[ChartRequest], ChartData | None] | None
    examples: Mapping[Family, Example] = field(default_factory=dict)

    # It measures a service together with everything that it calls, so its weight passes to whatever explains it.
    inclusive: bool = False
    # Trouble in a called service cannot explain it.
    local: bool = False
    # Its latency and errors count for less on a service with no known callee, as the fault may be in an unmeasured one.
    discounted_at_leaf: bool = False
    # It is measured in the spans of the component's callers.
    seen_by_callers: bool = False
    # The kind of fault that it shows, if not the one that its family implies.
    reason: str | None = None
    # The kinds of event that are known to come before it, and after it, in a causal chain.
    follows: tuple[str, ...] = ()
    precedes: tuple[str, ...] = ()
    # Words for the fault that its summaries do not use. The exam matches them against a public set's labels.
    keywords: tuple[str, ...] = ()
