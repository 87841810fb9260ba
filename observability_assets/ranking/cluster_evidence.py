"""What Kubernetes adds to a window: its findings, and the calls and placements that its objects show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from observability_assets.datasets.declaration import Input
from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.signal import ComparisonWindow, Component, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.graph.gate import EXTENSIONS_GRAPH
from observability_assets.identity.namesakes import Namesakes
from observability_assets.kubernetes import hourly, thresholds
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.diagnosis import diagnose
from observability_assets.kubernetes.history import OBJECTS, clusters_at
from observability_assets.kubernetes.logs import logs_of
from observability_assets.kubernetes.naming import component_of
from observability_assets.kubernetes.signals import signals_of
from observability_assets.ranking.own_findings import own_findings
from observability_assets.rollups.rollups import LOG_MINUTES, METRIC_MINUTES, SPAN_MINUTES
from resources.config.clock import MINUTE, Window, microseconds
from resources.lake.reader import Reader

# What `cluster_evidence` reads, in the window's hours and beside them.
CLUSTER_HOURS = (OBJECTS, Input(hourly.DATASET), Input("logs"))
CLUSTER_CONTEXT = (EXTENSIONS_GRAPH,)


@dataclass
class ClusterEvidence:
    is_seen: bool = False
    signals: list[Signal] = field(default_factory=list)
    calls: set[tuple[str, str]] = field(default_factory=set)
    placements: set[tuple[Component, str]] = field(default_factory=set)


def cluster_evidence(
    reader: Reader, comparison: ComparisonWindow, namesakes: Namesakes, symptom: str | None, others: Sequence[Signal]
) -> ClusterEvidence:
    """As of the window's end. `others` are the detectors' signals."""
    window, found = comparison.window, ClusterEvidence()
    for cluster in clusters_at(reader, window):
        context = RuleContext(cluster, logs_of(reader, cluster, window))
        findings = [*diagnose(context), *own_findings(reader, cluster)]
        found.is_seen |= cluster.now >= window.start
        found.signals += signals_of(findings, cluster, namesakes, window.start, symptom)
        names = {ref: component_of(ref, cluster, namesakes) for ref in cluster.workloads}
        found.calls |= {(names[caller].name, names[callee].name) for caller, callee in context.callers_and_callees}
        for ref, workload in cluster.workloads.items():
            found.placements |= {(names[ref], pod.spec.node_name) for pod in workload.pods if pod.spec.node_name}
    stored = [each for each in hourly.read(reader, window.hours()) if window.start <= each.detected_at <= window.end]
    found.signals = [
        replace(each, detected_at=window.end, alarming=each.severity > thresholds.FAINT)
        for each in _merged(found.signals, stored, symptom, others)
    ]
    return found


def _merged(
    current: Sequence[Signal], stored: Sequence[Signal], symptom: str | None, others: Sequence[Signal]
) -> Iterator[Signal]:
    """With those that held during the window and have cleared, which count only if they did harm."""
    earlier = {(each.component, each.subject): each for each in stored}
    for each in current:
        before = earlier.pop((each.component, each.subject), None)
        yield replace(each, onset=min(each.onset, before.onset)) if before else each
    for each in earlier.values():
        reach = {each.component.name, *each.covers}
        did_harm = symptom in reach or any(
            other.component.owner.name in reach and each.onset - MINUTE <= other.onset <= each.detected_at
            for other in others
            if other.severity >= thresholds.POSSIBLE
        )
        severity = thresholds.CLEARED * each.severity if did_harm else thresholds.FAINT
        yield replace(each, severity=severity, summary=f"Until {each.detected_at:%H:%M}: {each.summary}")


def without_first_lines(signals: Sequence[Signal], telemetry: Telemetry, baseline: Window) -> list[Signal]:
    """Logs from a cluster begin where a pod did, or where their tail was cut. So none before is no sign of calm."""
    inside = pl.col("from_us").is_between(microseconds(baseline.start), microseconds(baseline.end), closed="left")
    rows = (telemetry.rows[rollup] for rollup in (SPAN_MINUTES, LOG_MINUTES, METRIC_MINUTES))
    known = {service for each in rows for service in each.filter(inside)["service"].unique()}
    return [
        replace(each, severity=each.severity * thresholds.UNUSED, alarming=False)
        if DETECTORS[each.detector].source == "logs" and each.component.service not in known
        else each
        for each in signals
    ]
