"""Finds the combinations of attribute values that score best, among rows that each have many."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy
from numpy.typing import NDArray

MAX_KEYS = 3
# How many combinations of each size are made longer.
BEAM = 12

Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]
Pair = tuple[str, str]
# From the sums of the measures inside each slice, one slice a row, to their scores.
Score = Callable[[Numbers], Numbers]


class Attributes:
    """Which rows have which values. A row may lack a key, or have it twice."""

    def __init__(self, pairs: pl.DataFrame, rows: int) -> None:
        """`pairs` has a `row` that counts from 0, a `key` and a `value`."""
        distinct = pairs.select("key", "value").unique().sort("key", "value")
        cells = pairs.join(distinct.with_row_index("column"), on=["key", "value"]).select("row", "column").unique()
        self.pairs: list[Pair] = distinct.rows()
        ones = np.ones(len(cells)), (cells["row"].to_numpy(), cells["column"].to_numpy())
        self.matrix = scipy.sparse.csc_array(ones, shape=(rows, len(distinct)))

    def rows_with(self, *columns: int) -> Mask:
        """Those that have all of these pairs."""
        hits, starts = np.zeros(self.matrix.shape[0], np.int8), self.matrix.indptr
        for column in columns:
            hits[self.matrix.indices[starts[column] : starts[column + 1]]] += 1
        return np.asarray(hits == len(columns))

    def sums(self, measures: Numbers, among: Mask) -> Numbers:
        """Of each measure, for each pair."""
        return np.asarray(self.matrix.T @ (measures * among[:, None]))


@dataclass(frozen=True)
class Slice:
    # Positions in `Attributes.pairs`, in order.
    columns: tuple[int, ...]
    score: float


def best_slices(attributes: Attributes, measures: Numbers, score: Score) -> list[list[Slice]]:
    """The best of one key, of two and so on, each list best first. Only a slice that beats its parent is made longer.

    `measures` has a row for each of the attributes' rows.
    """
    levels: list[list[Slice]] = []
    beam = [Slice((), 0.0)]
    while len(levels) < MAX_KEYS:
        found = {}
        for parent in beam:
            scores = np.nan_to_num(score(attributes.sums(measures, attributes.rows_with(*parent.columns))))
            for column in np.argsort(-scores, kind="stable")[:BEAM].tolist():
                if scores[column] > parent.score * (1 + 1e-9):
                    found[tuple(sorted((*parent.columns, column)))] = float(scores[column])
        if not (beam := sorted((Slice(*each) for each in found.items()), key=lambda each: -each.score)[:BEAM]):
            break
        levels.append(beam)
    return levels
