"""The numbers behind a piece of evidence: a series over its baseline and its window, or a slice beside the rest."""

from statistics import median

import numpy as np

from observability_assets.detection.charts import ChartRequest
from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.reports.report import Points, Series, Shares
from resources.config.clock import Window

# A longer baseline or window shows only its last points.
MAX_POINTS = 240


def series_of(signal: Signal, telemetry: Telemetry, comparison: ComparisonWindow) -> Series | None:
    chart = DETECTORS[signal.detector].chart
    if not (found := chart and chart(ChartRequest(signal, telemetry, comparison))):
        return None
    baseline, label = _points(found.panel, comparison.baseline, found.baseline), found.label
    well = [value for _, value in baseline]
    # The baseline of a long fault is itself part of the fault.
    if comparison.baseline.end == comparison.window.start and signal.onset < comparison.baseline.end:
        well = [value for at, value in baseline if at < signal.onset]
        label += f"; the trouble began at {signal.onset:%H:%M}"
    return Series(
        label=label,
        baseline=baseline[-MAX_POINTS:],
        window=_points(found.panel, comparison.window, found.window)[-MAX_POINTS:],
        usual=median(well) if found.usual is None and well else found.usual,
    )


def shares_of(signal: Signal) -> Shares | None:
    label = "share that failed" if signal.family == Family.ERRORS else "share that was slow"
    return Shares(label=label, bars=list(signal.measured.shares)) if signal.measured.shares else None


def _points(panel: Panel, period: Window, values: Matrix) -> Points:
    columns = np.flatnonzero(np.isfinite(values)).tolist()
    return [(panel.start_of(period, column), float(f"{values[column]:.5g}")) for column in columns]
