"""What the baseline predicts for each row in the window, and how far off that may be by chance.

An amount is taken to be an overdispersed count: its variance is its mean times a dispersion. A row with little history
borrows its rate from rows with the same labels, and its dispersion from rows of the same size (empirical Bayes).
"""

from dataclasses import dataclass

import numpy as np
import scipy

from observability_assets.slices.metrics.table import MetricTable, quotient
from observability_assets.slices.search import Numbers

# No series is trusted to be steadier than this share of its level. With no history to go by, the second is assumed.
MIN_NOISE, UNKNOWN_NOISE = 0.002, 0.1
# The limits of the degrees of freedom that a row's dispersion borrows from the other rows.
BORROWED_FREEDOM = (4.0, 30.0)
# The shapes tried for the gamma distribution of rows' rates around what their labels predict.
RATE_SHAPES = np.geomspace(0.5, 32, 7)


@dataclass(frozen=True)
class Forecast:
    """One number a row."""

    expected: Numbers
    # The variance of `expected`, as a share of its square.
    uncertainty: Numbers
    dispersion: Numbers
    # Of the dispersion's estimate. The fewer, the heavier the tails.
    freedom: Numbers


def forecast_of(table: MetricTable) -> Forecast:
    dispersion, freedom = _dispersions(table)
    counts, exposures = (each[:, 1:].sum(axis=1) / dispersion for each in (table.amounts, table.exposures))
    prior = _rates_by_label(table, float(np.median(dispersion)))
    shape = max(RATE_SHAPES, key=lambda each: _log_likelihood(counts, prior * exposures, each))
    rates = (shape + counts) / (shape / prior + exposures)
    return Forecast(rates * table.exposures[:, 0], 1 / (shape + counts), dispersion, freedom)


def deviance(counts: Numbers, means: Numbers, spread: Numbers) -> Numbers:
    """Of a negative binomial whose variance is `means + spread * means**2`."""
    shape, means = 1 / np.maximum(spread, 1e-12), np.maximum(means, 1e-12)
    poisson = scipy.special.xlogy(counts, counts / means)
    return np.asarray(np.maximum(2 * (poisson - (counts + shape) * np.log1p((counts - means) / (means + shape))), 0))


def _dispersions(table: MetricTable) -> tuple[Numbers, Numbers]:
    amounts, exposures = table.amounts[:, 1:], table.exposures[:, 1:]
    fitted = quotient(amounts.sum(axis=1), exposures.sum(axis=1))[:, None] * exposures
    # What moves all rows together is no evidence for or against any slice.
    fitted = fitted * quotient(amounts.sum(axis=0), fitted.sum(axis=0))
    leverage = quotient(fitted, fitted.sum(axis=0))
    intervals = (fitted > 0).sum(axis=1)
    freedom = ((fitted > 0) * (1 - leverage)).sum(axis=1) * quotient(intervals - 1, intervals)
    squares = quotient((amounts - fitted) ** 2, fitted).sum(axis=1)
    sizes = quotient(fitted.sum(axis=1), intervals)
    typical = float(sizes[sizes > 0].mean() if sizes.any() else table.amounts.mean()) or 1.0
    # Events are no steadier than a Poisson process. A whole level can be, but it takes history to know that.
    grain = 1.0 if table.counts_events else 1 / (1 + freedom.max())
    least = grain if table.is_whole else MIN_NOISE**2 * float(sizes[sizes > 0].min(initial=typical))
    if freedom.sum() < 1:
        return least + UNKNOWN_NOISE**2 * np.maximum(sizes, typical), np.full_like(sizes, BORROWED_FREEDOM[0])
    trend, borrowed = _trend(sizes, squares, freedom, least)
    moderated = (borrowed * trend + squares) / (borrowed + freedom)
    return np.maximum(moderated, least), borrowed + freedom


def _trend(sizes: Numbers, squares: Numbers, freedom: Numbers, least: float) -> tuple[Numbers, float]:
    """The dispersion that is usual for each size, as `a + b * size`, and how closely rows keep to it.

    Rows' dispersions are scaled inverse chi-squared around it, as in limma's moderated t-test.
    """
    known = freedom > 0
    size, square, half = sizes[known], squares[known], freedom[known] / 2

    def cost(logs: Numbers) -> float:
        a, b, borrowed = np.exp(logs)
        scale, shape = borrowed * (a + b * size), borrowed / 2
        normaliser = scipy.special.gammaln(shape + half) - scipy.special.gammaln(shape)
        return -float(np.mean(normaliser + shape * np.log(scale) - (shape + half) * np.log(scale + square)))

    usual = max(float(np.median(square / half / 2)), least)
    start = np.log([usual, max(usual / size.mean() / 2, MIN_NOISE**2), BORROWED_FREEDOM[0] * 2])
    bounds = [(np.log(least), start[0] + 10), (np.log(MIN_NOISE**2), start[1] + 10), tuple(np.log(BORROWED_FREEDOM))]
    a, b, borrowed = np.exp(scipy.optimize.minimize(cost, start, bounds=bounds).x)
    return a + b * sizes, float(borrowed)


def _rates_by_label(table: MetricTable, one_event: float) -> Numbers:
    """The overall rate, times a factor for each of the row's labels (iterative proportional fitting)."""
    amounts, exposures = table.amounts[:, 1:].sum(axis=1), table.exposures[:, 1:].sum(axis=1)
    rates = np.full_like(amounts, (amounts.sum() + one_event / 2) / (exposures.sum() or 1))
    keys = np.array([key for key, _ in table.attributes.pairs])
    for matrix in [table.attributes.matrix[:, np.flatnonzero(keys == key)] for key in np.unique(keys)] * 2:
        factors = (matrix.T @ amounts + one_event) / (matrix.T @ (rates * exposures) + one_event)
        rates = rates * np.exp(matrix @ np.log(factors))
    return np.asarray(rates)


def _log_likelihood(counts: Numbers, means: Numbers, shape: float) -> float:
    normaliser = scipy.special.gammaln(counts + shape) - scipy.special.gammaln(shape)
    return float(np.sum(normaliser - shape * np.log1p(means / shape) - counts * np.log(means + shape)))
