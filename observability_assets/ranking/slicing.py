"""What the spans themselves add to the detectors' signals: slices, what the failures say, and how users fared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.ranking.changes import History
from observability_assets.slices.span_failures import commonest_failure
from observability_assets.slices.span_impact import Impact, impact_of
from observability_assets.slices.span_sample import Sample, sample_of
from observability_assets.slices.span_signals import slice_signals
from resources.config.clock import HOUR, Window
from resources.lake.reader import Reader

# What stands in an answer's evidence in place of a detector's name.
FAILURE, IMPACT = "failure", "impact"
# In a window with fewer spans, onsets are rough, so all of it is read.
FEW_SPANS = 5000


@dataclass(frozen=True)
class Sliced:
    sample: Sample | None = None
    signals: Sequence[Signal] = ()
    impact: Impact | None = None

    def failure_of(self, evidence: Sequence[Signal]) -> list[Signal]:
        """For the first of these that counts failed spans."""
        for signal in evidence:
            if self.sample and signal.family == Family.ERRORS and DETECTORS[signal.detector].source == "traces":
                name = signal.component.owner.name
                which = pl.col("service").is_in([name, *signal.covers]) | (pl.col("target") == name)
                if said := commonest_failure(self.sample, which):
                    return [replace(signal, detector=FAILURE, summary=said, severity=0.0, scope=())]
        return []

    def impact_beside(self, lead: Signal) -> list[Signal]:
        if not self.impact:
            return []
        owner, start, summary = lead.component.owner, self.impact.start, self.impact.summary
        return [Signal(IMPACT, Family.OTHER, owner, "requests", start, lead.detected_at, 0.0, summary)]


def sliced(
    reader: Reader,
    telemetry: Telemetry,
    comparison: ComparisonWindow,
    signals: Sequence[Signal],
    history: History | None,
) -> Sliced:
    """From when the strong signals began. Where there are none, there is nothing to account for."""
    if not signals or not telemetry.reporters["spans"].covers(comparison):
        return Sliced()
    window, worst = comparison.window, max(each.severity for each in signals)
    start = max(min(each.onset for each in signals if each.severity >= worst / 2), window.start)
    if np.nansum(telemetry.reporters["spans"].values("rows", window)) < FEW_SPANS:
        start = window.start
    sample = sample_of(reader, telemetry, replace(comparison, window=Window(start, window.end)))
    changed = {
        (name, change.sets)
        for name, changes in (history.changes.items() if history else ())
        for change in changes
        if change.sets and change.at > start - HOUR
    }
    found = slice_signals(sample, signals, telemetry.peers.dependencies, changed, window.end)
    return Sliced(sample, list(found), impact_of(sample))
