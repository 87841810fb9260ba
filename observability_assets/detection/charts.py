"""How a detector says what to chart for one of its signals: the very numbers that its summary gives."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from observability_assets.detection.deviation import quantile
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow, Signal
from observability_assets.detection.telemetry import Telemetry

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class ChartData:
    """A value for each of the panel's columns in the baseline, and in the window."""

    panel: Panel
    baseline: Matrix
    window: Matrix
    label: str
    # If the summary names a usual level. Otherwise it is the baseline's median.
    usual: float | None = None


@dataclass(frozen=True)
class ChartRequest:
    signal: Signal
    telemetry: Telemetry
    comparison: ComparisonWindow

    def here(self, column: str = "component") -> pl.Expr:
        """Selects the signal's component, with a service's pods or the pods on a node."""
        name, placed = self.signal.component.name, self.telemetry.nodes_at(self.comparison.window.end)
        pods = (each.name for each in self.telemetry.components if name in (each.service, placed.get(each.name)))
        return pl.col(column).is_in([name, *pods])

    def of(self, column: str) -> pl.Expr:
        """Selects the component's series whose `column` is the signal's subject."""
        return self.here() & (pl.col(column).cast(pl.String).fill_null("None") == self.signal.subject)

    def rows(self, panel: Panel, which: pl.Expr) -> Rows:
        """The series that the signal measured. If it does not say, as a stored one cannot, those that fit `which`."""
        if not panel.covers(self.comparison):
            return np.empty(0, np.intp)
        fitting = self.signal.measured.series or panel.keys.with_row_index("row").filter(which)["row"].to_list()
        return np.array(fitting, np.intp)

    def a_minute(self, panel: Panel, which: pl.Expr, name: str, label: str) -> ChartData | None:
        """A count, added up over the series."""
        if not len(rows := self.rows(panel, which)):
            return None
        periods = self.comparison.baseline, self.comparison.window
        baseline, window = (np.nansum(panel.values(name, each)[rows], axis=0) for each in periods)
        return self.rate(panel, baseline, window, label)

    def rate(self, panel: Panel, baseline: Matrix, window: Matrix, label: str) -> ChartData:
        """From a count for each column. A sliver of a minute holds too few events to give a rate."""
        before, during = (
            np.maximum(panel.minutes(each), 0.5) for each in (self.comparison.baseline, self.comparison.window)
        )
        return ChartData(panel, baseline / before, window / during, label, self.signal.measured.usual)

    def milliseconds(self, panel: Panel, which: pl.Expr, name: str, label: str) -> ChartData | None:
        if not len(rows := self.rows(panel, which)):
            return None
        baseline, window = panel.usual(name, self.comparison), panel.values(name, self.comparison.window)
        return self.level(panel, rows, baseline, window, label, 1 / 1000)

    def level(
        self, panel: Panel, rows: Rows, baseline: Matrix, window: Matrix, label: str, scale: float = 1
    ) -> ChartData:
        """Levels do not add up, so it is the series that moved most. `label` may name its keys, in braces."""
        moved = np.nan_to_num(np.abs(window[rows] - quantile(baseline[rows], 0.5)[:, None])).max(axis=1)
        row, usual = int(rows[moved.argmax()]), self.signal.measured.usual
        label = label.format_map(panel.keys.row(row, named=True))
        return ChartData(panel, baseline[row] * scale, window[row] * scale, label, usual and usual * scale)
