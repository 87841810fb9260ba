"""The series behind a piece of evidence, over its baseline and its window."""

import numpy as np

from observability_assets.detection.charts import ChartRequest
from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.deviation import quantile
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow
from observability_assets.detection.telemetry import Telemetry
from observability_assets.ranking.answer import Evidence
from observability_assets.reports.report import Points, Series
from resources.config.clock import Window

# A longer baseline or window shows only its last points.
MAX_POINTS = 240


def series_of(evidence: Evidence, telemetry: Telemetry, comparison: ComparisonWindow) -> Series | None:
    if not evidence.is_signal or not (chart := DETECTORS[evidence.detector].chart):
        return None
    request = ChartRequest(evidence.signal(comparison.window.end), telemetry, comparison)
    found = chart(request)
    rows = found.panel.keys.with_row_index("row").filter(found.which)["row"].to_numpy()
    if not (len(rows) and found.panel.covers(comparison)):
        return None
    usual = quantile(found.baseline[rows], 0.5)
    moved = np.nan_to_num(np.abs(found.window[rows] - usual[:, None])).max(axis=1)
    row = int(rows[best := moved.argmax()])
    return Series(
        label=found.label.format_map(found.panel.keys.row(row, named=True)),
        baseline=_points(found.panel, comparison.baseline, found.baseline[row]),
        window=_points(found.panel, comparison.window, found.window[row]),
        usual=float(usual[best]) if np.isfinite(usual[best]) else None,
    )


def _points(panel: Panel, period: Window, values: Matrix) -> Points:
    columns = np.flatnonzero(np.isfinite(values))[-MAX_POINTS:]
    return [(panel.start_of(period, column), float(f"{values[column]:.5g}")) for column in columns]
