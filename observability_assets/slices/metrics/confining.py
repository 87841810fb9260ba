"""Gives each slice the conditions that confine its fault: a condition belongs if what it keeps out has barely moved.

The selection weighs many small series as it does a few large ones. This looks at totals, as the reader will.
"""

import itertools

import numpy as np

from observability_assets.slices.metrics import thresholds
from observability_assets.slices.metrics.departure import Yardstick
from observability_assets.slices.metrics.forecast import deviance
from observability_assets.slices.metrics.table import Columns, quotient
from observability_assets.slices.search import MAX_KEYS, Numbers

# A fall to nothing counts as a fall to this share.
NEARLY_NOTHING = 0.01


def confined(yardstick: Yardstick, slices: list[Columns]) -> list[Columns]:
    while wider := _widened(yardstick, slices):
        slices = wider
    return [_narrowed(yardstick, each) for each in slices]


def _widened(yardstick: Yardstick, slices: list[Columns]) -> list[Columns] | None:
    """Drops the condition that most clearly keeps out some of the change, if any does."""
    table, scores = yardstick.table, {}
    taken = table.rows_of(slices)
    parents = {part for each in slices for size in range(1, len(each)) for part in itertools.combinations(each, size)}
    for parent in sorted(parents):
        rows = table.rows_of([parent])
        rest = ~taken & ~rows
        own, added = yardstick.departure(rows & taken), yardstick.departure(rows & ~taken, rest)
        echo = _log_moves(added.change, yardstick) / (_log_moves(own.change, yardstick) or 1)
        if (
            yardstick.departure(rest).expected
            and added.change >= thresholds.MIN_CHANGE
            and (echo >= thresholds.MIN_ECHO or added.excess >= own.excess)
            and added.log_chance < np.log(thresholds.FALSE_ALARM)
        ):
            scores[parent] = added.score
    if not scores:
        return None
    best = max(scores, key=lambda each: scores[each])
    return [best, *(each for each in slices if not set(best) <= set(each))]


def _narrowed(yardstick: Yardstick, columns: Columns) -> Columns:
    """Adds conditions that keep out only rows which were spared, and are large enough to show it."""
    table, forecast = yardstick.table, yardstick.forecast
    rows = table.rows_of([columns])
    measures = np.column_stack([table.amounts[:, 0], forecast.expected, forecast.expected * forecast.dispersion])
    inside = table.attributes.sums(measures, rows)
    outside = np.maximum(measures[rows].sum(axis=0) - inside, 0)
    gained, lost = (yardstick.direction * (each[:, 0] - each[:, 1]) for each in (inside, outside))
    own, echo = (_log_moves(quotient(a, b[:, 1]), yardstick) for a, b in ((gained, inside), (lost, outside)))
    splits = (own > 0) & (outside[:, 1] > 1e-9 * inside[:, 1])
    is_spared = splits & (echo < thresholds.MIN_ECHO * own) & (lost < gained / 2)
    if len(columns) == MAX_KEYS or not is_spared.any():
        return columns
    unit = quotient(outside[:, 2], outside[:, 1], 1) + 1e-300
    if_hit = outside[:, 1] * quotient(inside[:, 0], inside[:, 1])
    surprise = deviance(outside[:, 0] / unit, if_hit / unit, np.zeros(1)) / 2
    if surprise[is_spared].max() < np.log(splits.sum() / thresholds.FALSE_ALARM):
        return columns
    return _narrowed(yardstick, tuple(sorted((*columns, int(np.argmax(surprise * is_spared))))))


def _log_moves(changes: Numbers | float, yardstick: Yardstick) -> Numbers:
    return np.asarray(yardstick.direction * np.log(np.maximum(1 + yardstick.direction * changes, NEARLY_NOTHING)))
