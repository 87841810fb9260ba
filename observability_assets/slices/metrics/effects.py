"""How well each of a range of effects fits each row. Summed over a slice's rows, that is the evidence for the slice."""

import numpy as np

from observability_assets.slices.metrics import thresholds
from observability_assets.slices.metrics.forecast import Forecast, deviance
from observability_assets.slices.metrics.table import MetricTable, quotient
from observability_assets.slices.search import Numbers

# The sizes of effect that are tried grow by this factor, from the smallest. There are never more than so many.
STEP, SMALLEST, MAX_SIZES = 1.4, 0.03, 40


def log_likelihoods(table: MetricTable, forecast: Forecast) -> Numbers:
    """A column for each effect, relative to no effect, which is the first.

    A fault multiplies the rate, or divides it, or adds the same amount to the rate of each row that it touches.
    """
    observed, expected, unit = table.amounts[:, :1], forecast.expected[:, None], forecast.dispersion[:, None]
    largest = max(float(((observed + unit) / (expected + unit)).max()) * 10, 100)
    sizes = np.geomspace(SMALLEST, largest, min(int(np.log(largest / SMALLEST) / np.log(STEP)), MAX_SIZES))
    evenly = quotient(table.exposures[:, :1] * expected.sum(), table.exposures[:, :1].sum(keepdims=True))
    left = 1 / (1 + sizes)
    # For each kind of effect: what is kept of the expected amount, what is added, and the scale of its unevenness.
    kinds: list[tuple[Numbers, Numbers | float, Numbers]] = [
        (expected * (1 + sizes), 0.0, expected * sizes),
        (expected, evenly * sizes, evenly * sizes),
        (expected * left, 0.0, expected * left * (1 - left)),
    ]

    def fit(kept: Numbers, added: Numbers | float, deviation: Numbers | float) -> Numbers:
        means, counts, freedom = kept + added, observed / unit, forecast.freedom[:, None]
        spread = quotient(forecast.uncertainty[:, None] * kept**2 + deviation**2, means**2)
        # Extended quasi-likelihood, with Student's tails because the dispersion is only an estimate.
        misfit = (freedom + 1) * np.log1p(deviance(counts, means / unit, spread) / freedom)
        return np.asarray(-(misfit + np.log1p(counts * spread)) / 2)

    none = fit(expected, 0.0, 0.0)
    some = [fit(kept, added, scale * each) for kept, added, scale in kinds for each in thresholds.UNEVENNESS]
    return np.asarray(np.hstack([none, *some]) - none)


def evidence(sums: Numbers) -> Numbers:
    """That rows with these summed log likelihoods share some effect, as a log Bayes factor."""
    best = sums.max(axis=-1, keepdims=True)
    return np.asarray(best[..., 0] + np.log(np.exp(sums - best).mean(axis=-1)))
