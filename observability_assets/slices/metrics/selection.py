"""Chooses the set of slices that best describes the window: each has an effect of its own, and so has the rest."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy

from observability_assets.slices.metrics import thresholds
from observability_assets.slices.metrics.effects import evidence, log_likelihoods
from observability_assets.slices.metrics.forecast import Forecast
from observability_assets.slices.metrics.table import Columns, MetricTable, quotient
from observability_assets.slices.search import MAX_KEYS, Attributes, Mask, Numbers, best_slices


@dataclass(frozen=True)
class Candidate:
    columns: Columns
    # Those of its rows that are in no earlier candidate.
    rows: Mask
    # What it adds to the set's log posterior.
    gain: float


class Selection:
    def __init__(self, table: MetricTable, forecast: Forecast) -> None:
        self._attributes: Attributes = table.attributes
        self._fits = log_likelihoods(table, forecast)
        self._amounts = np.column_stack([table.amounts[:, 0], forecast.expected])
        self._counts = self._amounts / forecast.dispersion[:, None]

    def best(self, direction: int) -> list[Columns]:
        """Of slices that rose (1) or fell (-1). Each size of first slice is tried, since one can hide several."""
        firsts = self._next(np.ones(len(self._fits), bool), direction)
        sets = [self._completed(first, direction) for first in firsts]
        best = max(sets, key=lambda found: sum(each.gain for each in found), default=[])
        return [each.columns for each in best]

    def _completed(self, first: Candidate, direction: int) -> list[Candidate]:
        found, left = [first], ~first.rows
        while len(found) < thresholds.MAX_SLICES:
            best = max(self._next(left, direction), key=lambda each: each.gain, default=None)
            if not best or best.gain <= 0:
                break
            found.append(best)
            left = left & ~best.rows
        return found

    def _next(self, left: Mask, direction: int) -> list[Candidate]:
        """The best of each size, among the rows that are left."""
        measures = np.hstack([self._amounts, self._fits]) * left[:, None]
        whole, all_counts = measures.sum(axis=0), self._counts[left].sum(axis=0)

        def gain(sums: Numbers) -> Numbers:
            inside, rest = sums[:, 2:], whole[2:] - sums[:, 2:]
            # At even odds, the rest has not moved at all.
            before, after = (np.logaddexp(evidence(each), 0) for each in (whole[2:], rest))
            return np.where(_leads(sums[:, :2], whole[:2], direction), evidence(inside) + after - before, -np.inf)

        def surprise(sums: Numbers) -> Numbers:
            # A small slice barely shows in its parents' evidence, but does in their totals.
            pooled = sum(_poisson(each) for each in (sums, np.maximum(all_counts - sums, 0))) - _poisson(all_counts)
            return np.where(_leads(sums, all_counts, direction), pooled, 0)

        levels = best_slices(self._attributes, measures, gain)
        levels += best_slices(self._attributes, self._counts * left[:, None], surprise)
        best: dict[int, Candidate] = {}
        for columns in sorted({each.columns for level in levels for each in level}):
            rows = self._attributes.rows_with(*columns) & left
            net = float(gain(measures[rows].sum(axis=0, keepdims=True))[0]) - rivals(self._attributes, columns)
            if net > (best[len(columns)].gain if len(columns) in best else -np.inf):
                best[len(columns)] = Candidate(columns, rows, net)
        return list(best.values())


def rivals(attributes: Attributes, columns: Columns) -> float:
    """The log of the number of slices like it, any of which might have stood out by chance.

    Each size of slice is as likely as another, then each choice of keys, then each choice of their values.
    """
    counts = _values_by_key(attributes)
    keys = max(sum(count > 1 for count in counts.values()), len(columns))
    values = math.prod(max(counts[attributes.pairs[column][0]], 2) for column in columns)
    return math.log(min(keys, MAX_KEYS) * math.comb(keys, len(columns)) * values)


@lru_cache(maxsize=1)
def _values_by_key(attributes: Attributes) -> Counter[str]:
    return Counter(key for key, _ in attributes.pairs)


def _leads(inside: Numbers, whole: Numbers, direction: int) -> Mask:
    """Whether it moved that way, and further than a rest that exists. The columns are observed and expected."""
    rest = whole - inside
    own, others = quotient(inside[:, 0], inside[:, 1], 1), quotient(rest[:, 0], rest[:, 1], 1)
    return np.asarray((direction * (own - 1) > 0) & (direction * (own - others) > 0) & (rest[:, 1] > 1e-12 * whole[1]))


def _poisson(sums: Numbers) -> Numbers:
    return np.asarray(scipy.special.xlogy(sums[..., 0], quotient(sums[..., 0], sums[..., 1], 1)))
