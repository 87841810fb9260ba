"""How a detector says which series to chart for one of its signals."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow, Signal
from observability_assets.detection.telemetry import Telemetry


@dataclass(frozen=True)
class Candidates:
    """The series that a signal may be of. The one that moved most is shown."""

    panel: Panel
    which: pl.Expr
    baseline: Matrix
    window: Matrix
    # May name the series' keys, in braces.
    label: str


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

    def milliseconds(self, panel: Panel, which: pl.Expr, name: str, label: str) -> Candidates:
        baseline, window = panel.usual(name, self.comparison), panel.values(name, self.comparison.window)
        return Candidates(panel, which, baseline / 1000, window / 1000, label)

    def a_minute(self, panel: Panel, which: pl.Expr, name: str, label: str) -> Candidates:
        baseline, window = (
            np.nan_to_num(values) / np.maximum(panel.minutes(period), 0.5)
            for values, period in (
                (panel.usual(name, self.comparison), self.comparison.baseline),
                (panel.values(name, self.comparison.window), self.comparison.window),
            )
        )
        return Candidates(panel, which, baseline, window, label)
