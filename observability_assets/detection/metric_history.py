"""Metrics beside their profiles: what an hour adds to each series' history, and the band that each must stay in."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from observability_assets.baselines import profiles
from observability_assets.baselines.thresholds import LEVEL_PERIOD
from observability_assets.detection.metric_levels import levels
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.request_counts import traffic_of
from observability_assets.detection.signal import ComparisonWindow, comparison_of
from resources.config.clock import HOUR, Window

OWNER = pl.coalesce("service", "component").alias("owner")


@dataclass(frozen=True)
class Bands:
    """One entry for each series of a panel. It is NaN for one with no profile."""

    days: Matrix
    expected: Matrix
    low: Matrix
    high: Matrix
    level_low: Matrix
    level_high: Matrix
    recurring_low: Matrix
    recurring_high: Matrix
    idle: Matrix
    per_request: Matrix
    slope: Matrix
    reached: Matrix


def bands_of(panel: Panel, profile: pl.DataFrame, counter: NDArray[np.bool_]) -> Bands:
    keys = panel.keys.select(OWNER, "metric", is_rate=pl.Series(counter, dtype=pl.Boolean))
    found = keys.join(profile, list(profiles.KEYS), "left", maintain_order="left")
    return Bands(**{name: found[name].cast(pl.Float64).to_numpy() for name in ("days", *profiles.BANDS)})


def running_level(panel: Panel, comparison: ComparisonWindow, baseline: Matrix, window: Matrix) -> Matrix:
    """For each column of the window, the mean of the half hour up to it. A series that is newer than that has none."""
    ends = np.concatenate([panel.ends_us(comparison.baseline), panel.ends_us(comparison.window)])
    period, first = LEVEL_PERIOD / timedelta.resolution, baseline.shape[1]
    skipped = int(np.searchsorted(ends, ends[first] - period)) if window.size else first
    ends, values = ends[skipped:], np.hstack([baseline[:, skipped:], window])
    sums, counts = (np.pad(each.cumsum(axis=1), ((0, 0), (1, 0))) for each in (np.nan_to_num(values), values == values))
    start, third, end = (np.searchsorted(ends, ends[first - skipped :] - period * n / 3, "right") for n in (3, 2, 0))
    is_known = (counts[:, third] > counts[:, start]) & np.isfinite(window)
    samples = np.where(is_known, counts[:, end] - counts[:, start], np.nan)
    return np.asarray((sums[:, end] - sums[:, start]) / samples)


def summary_of(panels: Iterable[Panel], hour: datetime) -> pl.DataFrame:
    """The panels have that hour and the one before."""
    return (
        pl.concat(map(partial(_of_each_series, hour=hour), panels))
        .group_by(*profiles.KEYS)
        .agg(pl.median("mean", "traffic"), pl.min("low", "level_low"), pl.max("high", "level_high"))
        .with_columns(hour=hour)
        .select(profiles.HOURS_SCHEMA.names())
        .sort(*profiles.KEYS)
    )


def _of_each_series(panel: Panel, hour: datetime) -> pl.DataFrame:
    comparison = comparison_of(Window(hour, hour + HOUR))
    counter, baseline, window = levels(panel, comparison)
    level = running_level(panel, comparison, baseline, window)
    measures = {
        "mean": _mean(window),
        "traffic": _mean(traffic_of(panel, window)),
        **{
            name: np.fmin.reduce(each, axis=1, initial=np.nan) for name, each in (("low", window), ("level_low", level))
        },
        **{
            name: np.fmax.reduce(each, axis=1, initial=np.nan)
            for name, each in (("high", window), ("level_high", level))
        },
    }
    series = panel.keys.select(OWNER, "metric", is_rate=pl.Series(counter, dtype=pl.Boolean))
    finite = (pl.when(pl.col(name).is_finite()).then(name) for name in measures)
    return series.hstack(pl.DataFrame(measures).cast(pl.Float32)).with_columns(finite).drop_nulls("mean")


def _mean(values: Matrix) -> Matrix:
    samples = np.isfinite(values).sum(axis=1)
    return np.asarray(np.nansum(values, axis=1) / np.where(samples, samples, np.nan))
