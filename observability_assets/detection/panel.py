"""A rollup as matrices: one row a series, one column a minute or part of one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from observability_assets.detection.signal import ComparisonWindow, Component
from observability_assets.detection.thresholds import LATE, STEADY_REPORTS, WARM_UP
from resources.config.clock import EPOCH, Window, microseconds
from resources.lake.database import as_text

Matrix = NDArray[np.float64]


def totals(values: Matrix, groups: NDArray[np.intp]) -> Matrix:
    """A row for each group's number, with the sum of its rows."""
    sums = np.zeros((groups.max(initial=0) + 1, *values.shape[1:]))
    np.add.at(sums, groups, values)
    return sums


def _numbered(keys: pl.DataFrame) -> tuple[pl.DataFrame, NDArray[np.intp]]:
    """The distinct rows in order, and each row's place among them. A join would hash every row a second time."""
    if keys.is_empty():
        return as_text(keys), np.zeros(0, np.intp)
    indexed = keys.with_row_index("_first")
    firsts = indexed.select(pl.first("_first").over(keys.columns)).to_series().to_numpy()
    distinct = indexed.filter(firsts == np.arange(len(keys))).sort(keys.columns)
    places = np.zeros(len(keys), np.intp)
    places[distinct["_first"].to_numpy()] = np.arange(len(distinct))
    return as_text(distinct.drop("_first")), places[firsts]


class Panel:
    def __init__(
        self,
        rows: pl.DataFrame,
        keys: Sequence[str],
        kin: Sequence[str],
        values: Sequence[str],
        times: pl.DataFrame | None = None,
    ) -> None:
        """Series that agree on `kin` are replicas, such as one metric on two pods of a service.

        The columns are the minutes that `times` has, or else those that the rows have.
        """
        self.keys, series = _numbered(rows.select(keys))
        self._arrays: dict[object, NDArray[Any]] = {}
        self._slices: dict[Window, slice] = {}
        self.kin = self.groups(*kin)
        starts = (rows if times is None else times).select("from_us", "to_us").unique().sort("from_us")
        self._from_us, self._to_us = starts["from_us"].to_numpy(), starts["to_us"].to_numpy()
        cells = series, np.searchsorted(self._from_us, rows["from_us"].to_numpy())
        self._values = {name: np.full((len(self.keys), len(starts)), np.nan) for name in values}
        for name, matrix in self._values.items():
            matrix[cells] = rows[name].cast(pl.Float64).to_numpy()

    def add_rate(self) -> None:
        """From each series' `last` values and their times, `last_us`. A counter that falls has restarted from zero."""
        last, times = self._values["last"], self._values.pop("last_us")
        rate = self._values["rate"] = np.full_like(last, np.nan)
        before, then = np.full((2, len(last)), np.nan)
        for column, (value, now) in enumerate(zip(last.T, times.T, strict=True)):
            rate[:, column] = np.where(value < before, value, value - before) / (now - then) * 1e6
            before, then = np.where(np.isnan(now), before, value), np.where(np.isnan(now), then, now)

    def covers(self, comparison: ComparisonWindow) -> bool:
        return bool(len(self.minutes(comparison.window)) and len(self.minutes(comparison.baseline)))

    def values(self, name: str, window: Window) -> Matrix:
        """NaN where a series has no row."""
        return self._values[name][:, self._columns(window)]

    def usual(self, name: str, comparison: ComparisonWindow) -> Matrix:
        """The baseline's values. A new pod has few or none, and borrows those of its best-known replica."""
        own = self.values(name, comparison.baseline)
        samples = self.samples(name, comparison.baseline)
        if not (new := samples < STEADY_REPORTS).any():
            return own
        by_samples, best_known = np.argsort(samples, kind="stable"), np.zeros(len(own) + 1, np.intp)
        best_known[self.kin[by_samples]] = by_samples
        return own[np.where(new, best_known[self.kin], np.arange(len(own)))]

    def samples(self, name: str, window: Window) -> NDArray[np.int32]:
        """How many values each series has."""
        return self._count((name, "samples"), lambda: np.isfinite(self._values[name]), self._columns(window))

    def steps(self, name: str, window: Window, sign: int) -> NDArray[np.int32]:
        """How often each series rose from one column to the next, or with -1 fell."""
        values, columns = self._values[name], self._columns(window)
        within = slice(columns.start, max(columns.stop - 1, columns.start))
        return self._count((name, sign), lambda: np.sign(np.diff(values, axis=1, append=np.nan)) == sign, within)

    def _count(self, key: object, flags: Callable[[], NDArray[np.bool_]], columns: slice) -> NDArray[np.int32]:
        """From running totals, as a sweep asks for another window every minute."""
        if key not in self._arrays:
            self._arrays[key] = np.pad(flags().T, ((1, 0), (0, 0))).cumsum(axis=0, dtype=np.int32)
        return np.asarray(self._arrays[key][columns.stop] - self._arrays[key][columns.start])

    def among_replicas(self, values: Matrix) -> Matrix:
        """For each series, the sum over it and its replicas."""
        return totals(values, self.kin)[self.kin]

    def groups(self, *names: str) -> NDArray[np.intp]:
        """For each series, a number that it shares with those that agree on these keys."""
        if names not in self._arrays:
            self._arrays[names] = self.keys.select(pl.struct(names).rank("dense")).to_numpy()[:, 0].astype(np.intp)
        return self._arrays[names]

    def minutes(self, window: Window) -> Matrix:
        """The length of each column. A minute in which no series has a row has no column."""
        return np.asarray((self._to_us - self._from_us)[self._columns(window)] / 60e6)

    def start_of(self, window: Window, column: int) -> datetime:
        return EPOCH + timedelta(microseconds=int(self._from_us[self._columns(window)][column]))

    def ends_us(self, window: Window) -> Matrix:
        return np.asarray(self._to_us[self._columns(window)], np.float64)

    def is_warming(self, series: int, ends_us: Matrix) -> NDArray[np.bool_]:
        """Whether its pod was new at each of those times. For a service's own series, whether any of its pods was."""
        if "component" not in self.keys.columns:
            return np.zeros(len(ends_us), bool)
        component = self.component(series)
        births = [
            at for pod, at in self._births.get(component.service, ()) if component.name in (pod, component.service)
        ]
        ages = ends_us[:, None] - np.array(births)
        return np.asarray(((ages > 0) & (ages <= WARM_UP / timedelta.resolution)).any(axis=1))

    @cached_property
    def _births(self) -> dict[str | None, list[tuple[str, int]]]:
        """Each service's pods that appeared while others were reporting, with the time."""
        first = np.isfinite(next(iter(self._values.values()))).argmax(axis=1)
        pods = self.keys.with_columns(first=first).group_by("service", "component").agg(pl.min("first"))
        # After a gap in all the data, every pod appears at once.
        is_resumed = np.diff(self._from_us, prepend=0) > 2 * LATE / timedelta.resolution
        since = self._from_us - np.maximum.accumulate(np.where(is_resumed, self._from_us, 0))
        births = defaultdict(list)
        for service, pod, column in pods.filter(pl.col("service") != pl.col("component")).rows():
            if since[column] >= LATE / timedelta.resolution:
                births[service].append((pod, int(self._from_us[column])))
        return births

    def column(self, name: str) -> NDArray[Any]:
        """One of the keys, for every series. It is kept, as a sweep asks for it every minute."""
        if name not in self._arrays:
            self._arrays[name] = self.keys[name].to_numpy()
        return self._arrays[name]

    def among(self, name: str, *values: str) -> NDArray[np.bool_]:
        """Which series have one of those values for a key."""
        if (name, values) not in self._arrays:
            self._arrays[name, values] = self.keys[name].is_in(list(map(str, values))).fill_null(False).to_numpy()
        return self._arrays[name, values]

    def matching(self, name: str, pattern: str) -> NDArray[np.bool_]:
        """Which series have a key in which the regular expression is found."""
        if (key := ("matching", name, pattern)) not in self._arrays:
            self._arrays[key] = self.keys[name].str.contains(pattern).fill_null(False).to_numpy()
        return self._arrays[key]

    def key(self, series: int, name: str) -> str:
        return str(self.column(name)[series])

    def component(self, series: int, name: str = "component", service: str = "service") -> Component:
        return Component(self.key(series, name), self.column(service)[series])

    def _columns(self, window: Window) -> slice:
        if window not in self._slices:
            bounds = [microseconds(window.start), microseconds(window.end)]
            self._slices[window] = slice(*np.searchsorted(self._from_us, bounds).tolist())
        return self._slices[window]
