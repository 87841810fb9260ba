"""A metric's amounts by set of labels and by interval, which is all that the statistics need."""

from dataclasses import dataclass, replace

import numpy as np

from observability_assets.slices.search import Attributes, Mask, Numbers

# A slice, as positions in `Attributes.pairs`.
Columns = tuple[int, ...]


@dataclass(frozen=True)
class MetricTable:
    """A row for each set of labels. The first column is the window, and the others are the baseline's intervals."""

    attributes: Attributes
    amounts: Numbers
    # What the amounts are divided by: the second metric, or else the minutes.
    exposures: Numbers
    # Each column's length.
    minutes: Numbers
    is_ratio: bool
    # Whether the samples are whole numbers, and whether they count events.
    is_whole: bool
    counts_events: bool
    # Whether the window starts where the baseline ends.
    follows_baseline: bool = True

    def only(self, columns: list[int]) -> "MetricTable":
        amounts, exposures = self.amounts[:, columns], self.exposures[:, columns]
        return replace(self, amounts=amounts, exposures=exposures, minutes=self.minutes[columns])

    def rows_of(self, slices: list[Columns]) -> Mask:
        """Those that are in any of them."""
        rows = np.zeros(len(self.amounts), bool)
        for columns in slices:
            rows |= self.attributes.rows_with(*columns)
        return rows

    def levels(self, rows: Mask) -> tuple[float | None, float | None]:
        """Of those rows together, in the baseline and in the window. A ratio to nothing is None."""
        amounts = self.amounts[rows].sum(axis=0)
        exposures = self.exposures[rows].sum(axis=0) if self.is_ratio else self.minutes
        before, during = (
            float(amounts[part].sum() / exposure) if (exposure := exposures[part].sum()) else None
            for part in (slice(1, None), slice(1))
        )
        return before, during

    def as_counts(self) -> "MetricTable":
        """The same changes, in amounts that are never negative and whose noise grows with their size."""
        exposures = np.abs(self.exposures)
        amounts = np.where(exposures > 0, self.amounts, 0)
        if (lowest := quotient(amounts, exposures).min()) < 0:
            return replace(self, amounts=amounts - 2 * lowest * exposures, exposures=exposures, counts_events=False)
        is_part = np.maximum(amounts - exposures, 0).sum() <= 1e-3 * amounts.sum()
        is_share = self.is_ratio and self.is_whole and self.counts_events and is_part
        # Of a success rate, it is the failures that are rare events.
        if is_share and amounts[:, 1:].sum() > exposures[:, 1:].sum() / 2:
            amounts = np.maximum(exposures - amounts, 0)
        return replace(self, amounts=amounts, exposures=exposures)

    def denominator(self) -> "MetricTable":
        """Per minute."""
        minutes = np.broadcast_to(self.minutes, self.exposures.shape)
        is_whole = bool(np.allclose(self.exposures, self.exposures.round()))
        return replace(self, amounts=self.exposures, exposures=minutes, is_whole=is_whole, counts_events=False)


def quotient(top: Numbers, bottom: Numbers, otherwise: float = 0.0) -> Numbers:
    return np.where(bottom != 0, top / np.where(bottom != 0, bottom, 1), otherwise)
