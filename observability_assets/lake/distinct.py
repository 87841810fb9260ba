"""Most columns hold a few values many times over, so their rules are applied once to each value."""

from collections.abc import Callable

import polars as pl


def by_value(column: pl.Series, rule: Callable[[pl.Series], pl.Series]) -> pl.Series:
    if len(column) == column.null_count():
        return rule(column.head(1)).new_from_index(0, len(column)) if len(column) else rule(column)
    values = column.unique()
    results = rule(values)
    if results.dtype == values.dtype and results.equals(values):
        return column
    if results.n_unique() == 1:
        return results.new_from_index(0, len(column))
    return column.replace_strict(values, results)
