"""Findings as signals, which are ranked with every other."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import numpy as np

from observability_assets.detection.detectors.kubernetes import DETECTOR
from observability_assets.detection.signal import Signal
from observability_assets.identity.namesakes import Namesakes
from observability_assets.kubernetes import thresholds
from observability_assets.kubernetes.cluster import Cluster
from observability_assets.kubernetes.finding import Finding
from observability_assets.kubernetes.naming import component_of
from resources.config.clock import HOUR


def signals_of(
    findings: Iterable[Finding], cluster: Cluster, namesakes: Namesakes, start: datetime, symptom: str | None = None
) -> Iterator[Signal]:
    """What was wrong long before `start` counts for less, unless it is on the service that was asked about."""
    for each in findings:
        component = component_of(each.blamed, cluster, namesakes)
        covers = frozenset(component_of(ref, cluster, namesakes).name for ref in each.affected) - {component.name}
        onset = min(each.since or cluster.now, cluster.now)
        hours = 0 if symptom in (component.name, *covers) else (start - onset) / HOUR
        share = float(np.interp(hours, thresholds.AGE_HOURS, thresholds.AGE_SHARES))
        yield Signal(
            DETECTOR.name,
            each.family,
            component,
            f"{each.kind} of {each.blamed}",
            onset,
            cluster.now,
            round(each.severity * share, 4),
            each.summary,
            covers=covers,
            finding=each.kind,
            steps=each.steps,
        )


def topmost(signals: Sequence[Signal]) -> Signal | None:
    """The finding that is more than faint, if there is one."""
    found = (each for each in signals if each.finding and each.severity > thresholds.FAINT)
    return max(found, key=lambda each: each.severity, default=None)
