"""Stored summaries as matrices, with a row for each series and a column for each hour. NaN is no value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Matrix = NDArray[Any]
# A counter is judged by its rate.
KEYS = {"owner": pl.String(), "metric": pl.String(), "is_rate": pl.Boolean()}
# Dozens of later hours read each file, and opening a small one costs more than all that is done with it.
MAX_CACHED_ROWS = 1000
ROWS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Summaries:
    # For each column, its file and that file's number of rows.
    files: Sequence[tuple[Path, int] | None]

    def series(self) -> pl.DataFrame:
        found = pl.DataFrame(schema=KEYS)
        for _, rows in self._batches(()):
            found = pl.concat([found, rows]).unique()
        return found

    def matrices(self, series: pl.DataFrame, *names: str) -> list[Matrix]:
        found = [np.full((len(series), len(self.files)), np.nan, np.float32) for _ in names]
        numbered = series.with_row_index("series")
        for columns, rows in self._batches(names):
            known = rows.hstack([pl.Series("column", columns)]).join(numbered, list(KEYS))
            cells = known["series"].to_numpy(), known["column"].to_numpy()
            for name, matrix in zip(names, found, strict=True):
                matrix[cells] = known[name].to_numpy()
        return found

    def _batches(self, names: tuple[str, ...]) -> Iterator[tuple[NDArray[np.intp], pl.DataFrame]]:
        """Each row's column, and the rows."""
        stored = [(column, *file) for column, file in enumerate(self.files) if file]
        step = max(1, ROWS_AT_ONCE // max([1, *(rows for _, _, rows in stored)]))
        for batch in (stored[first : first + step] for first in range(0, len(stored), step)):
            tables = [_small(path) if rows <= MAX_CACHED_ROWS else _read(path) for _, path, rows in batch]
            columns = np.repeat([column for column, _, _ in batch], [*map(len, tables)])
            # An hour that an earlier release built may lack a column.
            rows = pl.concat(tables, how="diagonal")
            absent = [pl.Series(name, np.full(len(rows), np.nan)) for name in names if name not in rows]
            yield columns, rows.hstack(absent)[[*KEYS, *names]]


def _read(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path, glob=False)


# A file never changes, so its path stands for its content.
_small = lru_cache(maxsize=512)(_read)


def table_of(series: pl.DataFrame, schema: pl.Schema, **columns: Matrix) -> pl.DataFrame:
    values = [pl.Series(name, each, nan_to_null=True).cast(schema[name]) for name, each in columns.items()]
    return series.hstack(values)[schema.names()]


def count(values: Matrix) -> Matrix:
    return np.asarray((values == values).sum(axis=-1))


def mean(values: Matrix) -> Matrix:
    return ratio(np.nansum(values, axis=-1, dtype=float), count(values))


def ratio(top: Matrix, bottom: Matrix) -> Matrix:
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))


def quantile(values: Matrix, share: float) -> Matrix:
    ordered, position = np.sort(values), np.maximum(count(values) - 1, 0) * share
    low, high = (_at(ordered, each.astype(int)) for each in (np.floor(position), np.ceil(position)))
    return np.asarray(low + (high - low) * (position % 1))


def lowest(values: Matrix, rank: Matrix) -> Matrix:
    """Each row's lowest value where the rank is 1, and the next where it is 2."""
    return _at(np.sort(values), rank - 1)


def highest(values: Matrix, rank: Matrix) -> Matrix:
    return -lowest(-values, rank)


def line(y: Matrix, x: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """The intercept, slope and R² of each row's least-squares line."""
    y, x = (np.where(np.isnan(y) | np.isnan(x), np.nan, each).astype(float) for each in (y, x))
    dy, dx = y - mean(y)[:, None], x - mean(x)[:, None]
    together, of_x, of_y = (np.nansum(each, axis=1) for each in (dx * dy, dx * dx, dy * dy))
    slope = ratio(together, of_x)
    return mean(y) - slope * mean(x), slope, ratio(together * together, of_x * of_y)


def _at(values: Matrix, columns: Matrix) -> Matrix:
    return np.asarray(values[np.arange(len(values)), columns], float)
