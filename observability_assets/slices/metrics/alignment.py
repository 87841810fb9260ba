"""Lines up a metric, and the metric that it is divided by, by the labels that could explain a change."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from observability_assets.slices.metrics import thresholds
from observability_assets.slices.metrics.reading import WINDOW, Samples
from observability_assets.slices.metrics.table import MetricTable
from observability_assets.slices.search import Attributes

_SERIES, _PAIR = ["side", "series"], ["key", "value"]
# A key with more values than this is taken for an id if most of them are active in only one interval.
MANY_VALUES = 20
# Of each key, only so many values can be named: those with the most in the window, and in the baseline.
MAX_VALUES = 500


def table_of(metrics: Sequence[Samples], minutes: Mapping[int, float], follows_baseline: bool) -> MetricTable:
    labels = pl.concat(each.labels.with_columns(side=side) for side, each in enumerate(metrics))
    amounts = pl.concat(each.amounts.with_columns(side=side) for side, each in enumerate(metrics))
    values = _values(labels, amounts, minutes)
    useful = _nameable() & ~_is_id() & (_divides() if len(metrics) > 1 else ~_is_renamed(len(minutes) - 1))
    labels = labels.join(values.filter(useful).select(_PAIR).with_row_index("pair"), on=_PAIR)
    sets = labels.group_by(_SERIES).agg(pl.col("pair").sort().cast(pl.String).str.join(","))
    rows = (
        amounts.select(_SERIES)
        .unique()
        .join(sets, on=_SERIES, how="left")
        .select(*_SERIES, row=pl.col("pair").fill_null("").rank("dense") - 1)
    )
    columns = {interval: column for column, interval in enumerate(sorted(minutes))}
    cells = amounts.join(rows, on=_SERIES).with_columns(pl.col("interval").replace_strict(columns))
    sides = np.zeros((2, rows["row"].n_unique(), len(columns)))
    np.add.at(sides, tuple(cells[name].to_numpy() for name in ("side", "row", "interval")), cells["amount"].to_numpy())
    lengths = np.array([minutes[interval] for interval in columns])
    if len(metrics) == 1:
        sides[1] = lengths
    return MetricTable(
        Attributes(labels.join(rows, on=_SERIES), sides.shape[1]),
        amounts=sides[0],
        exposures=sides[1],
        minutes=lengths,
        is_ratio=len(metrics) > 1,
        is_whole=metrics[0].is_whole,
        counts_events=metrics[0].counts_events,
        follows_baseline=follows_baseline,
    )


def _values(labels: pl.DataFrame, amounts: pl.DataFrame, minutes: Mapping[int, float]) -> pl.DataFrame:
    """What each key's values hold. `during` and `before` are the first metric's, for a minute."""
    amount, is_first, in_window = pl.col("amount").abs(), pl.col("side") == 0, pl.col("interval") == WINDOW
    active = pl.col("interval").filter(amount > 0)
    return (
        labels.lazy()
        .join(amounts.lazy(), on=_SERIES)
        .group_by(_PAIR)
        .agg(
            during=amount.filter(is_first & in_window).sum() / minutes[WINDOW],
            before=amount.filter(is_first & ~in_window).sum() / (sum(minutes.values()) - minutes[WINDOW]),
            top=amount.filter(is_first).sum(),
            bottom=amount.filter(~is_first).sum(),
            in_top=is_first.any(),
            in_bottom=(~is_first).any(),
            intervals=active.n_unique(),
            samples=pl.col("samples").filter(is_first).sum(),
        )
        .sort(_PAIR)
        .collect()
    )


def _nameable() -> pl.Expr:
    ranks = (pl.col(name).rank("ordinal", descending=True).over("key") for name in ("during", "before"))
    return pl.min_horizontal(ranks) <= MAX_VALUES


def _is_id() -> pl.Expr:
    """Under such a key a value is kept if it recurs, or keeps coming in the window, as a new large customer does."""
    is_fleeting = pl.col("intervals") <= 1
    is_major = (pl.col("samples") > 1) & (pl.col("during") > thresholds.MIN_SHARE * pl.sum("during").over("key"))
    return is_fleeting & ~is_major & (pl.len().over("key") > MANY_VALUES) & (is_fleeting.mean().over("key") > 0.5)


def _divides() -> pl.Expr:
    """Whether both sides of a ratio have the key, and it does more than say which events the top side counts."""
    top, bottom = pl.col("top"), pl.col("bottom")
    is_shared = (top.filter("in_bottom").sum() >= top.sum() / 2) & pl.col("in_top").any() & pl.col("in_bottom").any()
    restates = ((top == 0) | ((top - bottom).abs() <= 0.01 * bottom)).all() & (pl.sum("before") > 0)
    return (is_shared & ~restates).over("key")


def _is_renamed(intervals: int) -> pl.Expr:
    """Whether steady values gave way to new ones that carry about as much, as pods do in a rollout."""
    during, before = pl.col("during"), pl.col("before")
    is_gone, is_new = (during == 0) & (pl.col("intervals") > intervals / 2), before == 0
    taken_over = (during.filter(is_new).sum() / before.filter(is_gone).sum()).over("key")
    return (is_gone | is_new) & taken_over.is_between(0.5, 2)
