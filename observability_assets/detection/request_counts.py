"""Metrics read as counts of requests and of failures. One failure in two requests is 50%, and is no evidence."""

from datetime import timedelta
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from observability_assets.detection.deviation import lasting_excess, quantile
from observability_assets.detection.metric_families import DOWN
from observability_assets.detection.panel import Matrix, Panel, totals
from observability_assets.detection.signal import ComparisonWindow, Family

_SECOND_US = timedelta(seconds=1) / timedelta.resolution
_REQUESTS = r"(?i)^[^{]*(requests?|calls|invocations|responses|handled|[qrt]ps|_count)"
_SIZES = r"(?i)^[^{]*(bytes|size|packets)"


def traffic_of(panel: Panel, values: Matrix) -> Matrix:
    """For each series, its service's requests in each of those columns. NaN where no metric counts them."""
    counted, owners = _request_series(panel), panel.column("owner_group")
    metrics = panel.groups("owner_group", "bare_group")[counted]
    sums, samples = (totals(each, metrics) for each in (np.nan_to_num(values[counted]), np.isfinite(values[counted])))
    # Several metrics may count the same requests.
    traffic = np.full((owners.max(initial=0) + 1, values.shape[1]), np.nan)
    np.fmax.at(traffic, owners[counted], np.where(samples, sums, np.nan)[metrics])
    return np.asarray(traffic[owners])


def _request_series(panel: Panel) -> NDArray[np.intp]:
    is_count = panel.matching("metric", _REQUESTS) & ~panel.matching("metric", _SIZES)
    return np.flatnonzero(panel.among("family", Family.TRAFFIC) & is_count)


class Counts:
    def __init__(
        self, panel: Panel, comparison: ComparisonWindow, counter: NDArray[np.bool_], baseline: Matrix, window: Matrix
    ) -> None:
        self._panel, self._counter, self._baseline, self._window = panel, counter, baseline, window
        self._comparison = comparison
        self._ends_us = np.concatenate([panel.ends_us(comparison.baseline), panel.ends_us(comparison.window)])

    def requests_of(self, series: int, key: str = "component") -> NDArray[np.intp]:
        """The series that count the requests of its component, or of its service. Several metrics may, so one does."""
        groups, names = self._panel.groups(key), self._panel.column("bare_group")
        own = self._requests[groups[self._requests] == groups[series]]
        totals = np.bincount(names[own], np.nansum(self._window[own], axis=1), minlength=1)
        return np.asarray(own[names[own] == totals.argmax()])

    def load_on(self, series: int) -> float:
        """How many times its usual requests the series' service had. Zero if that is not known."""
        if not len(counted := self.requests_of(series, "service")):
            return 0.0
        # One that has no request in most minutes is taken to share the whole system's rise.
        is_thin = not np.nansum(quantile(self._baseline[counted], 0.5))
        return self._growth(self._requests if is_thin else counted)

    def requests_a_sample(self, series: int) -> float | None:
        """Those of its component, in the window."""
        if (requests := self._requests_beside(series)) is None:
            return None
        during = requests[self._baseline.shape[1] :][np.isfinite(self._window[series])]
        return float(during.mean())

    def excess_failures(self, series: int) -> float | None:
        """How far its failures, or those of all its replicas, exceed the usual. None if they cannot be counted."""
        if (own := self._failures(series)) is None:
            return None
        replicas = (self._failures(int(each)) for each in np.flatnonzero(self._panel.kin == self._panel.kin[series]))
        seen, expected = np.stack([own, sum(each for each in replicas if each is not None)], axis=1)
        first = self._baseline.shape[1]
        during = np.isfinite(self._window[self._panel.kin == self._panel.kin[series]]).any(axis=0)
        before = seen[0, :first][np.isfinite(self._baseline[series])]
        return lasting_excess(seen[:, first:][:, during], expected[:, first:][:, during], self._comparison, before)

    @cached_property
    def _requests(self) -> NDArray[np.intp]:
        return _request_series(self._panel)

    def _growth(self, counted: NDArray[np.intp]) -> float:
        now, usual = (np.nansum(quantile(each[counted], 0.5)) for each in (self._window, self._baseline))
        return float(now / usual) if usual else 0.0

    def _failures(self, series: int) -> Matrix | None:
        """Those seen in each column of the baseline and the window, and those expected."""
        values, first = self._values(series), self._baseline.shape[1]
        if self._counter[series]:
            failures, chances = self._counted(series), np.isfinite(values) * 1.0
            # More requests bring more of the usual failures.
            chances[first:] *= max(self.load_on(series), 1)
        elif (
            self._panel.column("direction")[series] == DOWN and (requests := self._requests_beside(series)) is not None
        ):
            chances = requests * np.isfinite(values)
            failures = chances * np.nan_to_num(1 - values / (100 if (values > 1).any() else 1))
        else:
            return None
        return np.stack([failures, chances * (failures[:first].sum() + 0.5) / (chances[:first].sum() + 1)])

    def _requests_beside(self, series: int) -> Matrix | None:
        if not len(counted := self.requests_of(series)):
            return None
        requests = np.sum([self._counted(int(each)) for each in counted], axis=0)
        # A gauge of requests that is not in whole numbers is a rate, in an unknown unit.
        return np.asarray(requests) if self._counter[counted].all() or not (requests % 1).any() else None

    def _counted(self, series: int) -> Matrix:
        values = self._values(series)
        gaps = np.diff(self._ends_us[np.isfinite(values)]) / _SECOND_US
        seconds = np.median(gaps) if len(gaps) else 60
        return np.nan_to_num(values * (seconds if self._counter[series] else 1))

    def _values(self, series: int) -> Matrix:
        return np.concatenate([self._baseline[series], self._window[series]])
