"""A ratio also changes when no slice's own ratio does, if a slice that is unlike the others grows or shrinks."""

import numpy as np

from observability_assets.slices.metrics import thresholds
from observability_assets.slices.metrics.belief import believed_slices
from observability_assets.slices.metrics.table import Columns, MetricTable, quotient


def mix_slices(table: MetricTable) -> list[Columns]:
    """Those whose weight in the denominator accounts for most of the change."""
    before, during = table.levels(np.ones(len(table.amounts), bool))
    if before is None or during is None:
        return []
    rates = quotient(table.amounts[:, 1:].sum(axis=1), table.exposures[:, 1:].sum(axis=1), before)
    by_mix = float(rates @ table.exposures[:, 0] / table.exposures[:, 0].sum()) - before
    if abs(by_mix) <= thresholds.MIN_CHANGE * abs(before) or abs(during - before - by_mix) > abs(by_mix):
        return []
    found = believed_slices(table.denominator()).slices
    rest_before, rest_during = table.levels(~table.rows_of(found))
    if rest_before is None or rest_during is None:
        return []
    return found if abs(rest_during - rest_before) < abs(during - before) / 2 else []
