"""Keeps the slices that moved beyond their own history, unlike the rest, and by enough to matter."""

from dataclasses import dataclass

import numpy as np

from observability_assets.slices.metrics import thresholds
from observability_assets.slices.metrics.confining import confined
from observability_assets.slices.metrics.departure import Yardstick
from observability_assets.slices.metrics.forecast import forecast_of
from observability_assets.slices.metrics.onset import calm_columns
from observability_assets.slices.metrics.selection import Selection, rivals
from observability_assets.slices.metrics.table import Columns, MetricTable


@dataclass(frozen=True)
class Findings:
    # The largest change first.
    slices: list[Columns]
    # Whether the whole is beyond its usual range.
    has_moved: bool
    # The table's columns that they were judged by.
    columns: list[int]


def believed_slices(table: MetricTable) -> Findings:
    counts, everything = table.as_counts(), np.ones(len(table.amounts), bool)
    whole = Yardstick(counts, forecast_of(counts), 1).departure(everything)
    first = 1 if whole.excess >= 0 else -1
    for direction in (first, -first):
        columns = calm_columns(counts, direction)
        calm = counts.only(columns)
        yardstick = Yardstick(calm, forecast_of(calm), direction)
        has_moved = yardstick.departure(everything).score > thresholds.MOVED
        slices = _believed(yardstick) if table.attributes.pairs else []
        # A small slice can move against a whole that only wavers, so that case goes on to the other direction.
        if slices or has_moved:
            return Findings(slices, has_moved, columns)
    return Findings([], False, list(range(len(table.minutes))))


def _believed(yardstick: Yardstick) -> list[Columns]:
    table = yardstick.table
    slices = confined(yardstick, Selection(table, yardstick.forecast).best(yardstick.direction))
    rest = ~table.rows_of(slices)
    whole, others = yardstick.departure(rest | ~rest), yardstick.departure(rest)
    change = max(whole.excess, yardstick.departure(~rest).excess)
    # Load that only moved from some series to others has not changed the sum.
    if not table.is_ratio and others.score < -thresholds.MOVED and whole.excess < change / 2:
        return []
    kept: list[Columns] = []
    for columns in sorted(slices, key=lambda each: -yardstick.departure(table.rows_of([each])).excess):
        rows = table.rows_of([columns]) & ~table.rows_of(kept)
        own, chance = yardstick.departure(rows), yardstick.departure(rows, rest).log_chance
        if (
            chance + rivals(table.attributes, columns) < np.log(thresholds.FALSE_ALARM)
            and own.change >= max(thresholds.MIN_CHANGE, thresholds.MIN_CONTRAST * others.change)
            and own.excess >= thresholds.MIN_SHARE * change
        ):
            kept.append(columns)
    return kept
