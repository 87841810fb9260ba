"""How far some rows together are from their forecast, measured against how they have wavered together before."""

from dataclasses import dataclass

import numpy as np
import scipy

from observability_assets.slices.metrics import thresholds
from observability_assets.slices.metrics.forecast import Forecast, deviance
from observability_assets.slices.metrics.table import MetricTable, quotient
from observability_assets.slices.search import Mask, Numbers

MAX_AUTOCORRELATION = 0.9


@dataclass(frozen=True)
class Departure:
    """Its signs are such that a move in the direction asked about is positive."""

    expected: float
    excess: float
    # In standard deviations, and the degrees of freedom of that.
    score: float
    freedom: float

    @property
    def change(self) -> float:
        return self.excess / self.expected if self.expected else 0.0

    @property
    def log_chance(self) -> float:
        return float(scipy.stats.t.logsf(self.score, self.freedom))


@dataclass(frozen=True)
class Yardstick:
    table: MetricTable
    forecast: Forecast
    # 1 for a rise, and -1 for a fall.
    direction: int

    def departure(self, rows: Mask, rest: Mask | None = None) -> Departure:
        """With a `rest`, only what goes beyond the rest's own move counts."""
        observed, expected = self._history(rows)
        if not expected[0]:
            return Departure(0, 0, 0, 1)
        if rest is not None:
            expected = expected * self._shared_moves(rest, expected)
        weights = self.forecast.expected[rows] / self.forecast.expected[rows].sum()
        unit, spread = weights @ self.forecast.dispersion[rows], weights**2 @ self.forecast.uncertainty[rows]
        residuals = quotient(observed - expected, np.sqrt(unit * expected))[1:][expected[1:] > 0]
        inflation, freedom = self._inflation(residuals)
        unit, excess = unit * inflation, self.direction * float(observed[0] - expected[0])
        size = np.sqrt(deviance(observed[0] / unit, expected[0] / unit, spread * inflation))
        return Departure(float(expected[0]), excess, float(np.sign(excess) * size), freedom)

    def _history(self, rows: Mask) -> tuple[Numbers, Numbers]:
        """What the rows had in each column, and what their baseline rates give for it."""
        amounts, exposures = self.table.amounts[rows], self.table.exposures[rows]
        observed = amounts.sum(axis=0)
        expected = quotient(amounts[:, 1:].sum(axis=1), exposures[:, 1:].sum(axis=1)) @ exposures
        # Borrowed rates could make a sparse slice that is always unusual look new, so its own rates have a say.
        borrowed = self.forecast.expected[rows].sum()
        expected[0] = max(expected[0], borrowed) if observed[0] > borrowed else borrowed
        return observed, expected

    def _shared_moves(self, rest: Mask, expected: Numbers) -> Numbers:
        seen, foreseen = self._history(rest)
        moves = quotient(seen, foreseen, 1) - 1
        # A rest that is smaller than the slice says little about the noise that they share.
        weights = quotient(foreseen, foreseen + expected)
        weights[0] = self.direction * moves[0] > 0
        return 1 + weights * moves

    def _inflation(self, residuals: Numbers) -> tuple[float, float]:
        """How much noisier their sum has been than that of independent rows, and the degrees of freedom."""
        squares, freedom = float(residuals @ residuals), max(len(residuals) - 1, 0)
        inflation = max((thresholds.PRIOR_INTERVALS + squares) / (thresholds.PRIOR_INTERVALS + freedom), 1)
        # A level that wanders gives fewer independent looks, strays further, and does not average out in a long window.
        memory = float(np.clip(residuals[1:] @ residuals[:-1] / (squares or 1), 0, MAX_AUTOCORRELATION))
        stretch = max(self.table.minutes[0] / self.table.minutes[1:].mean(), 1)
        independent = freedom * (1 - memory**2) / (1 + memory**2)
        return inflation * (1 + memory * stretch), thresholds.PRIOR_INTERVALS + independent
