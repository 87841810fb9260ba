"""Reads one component's metrics from the lake, as an amount for each series and each interval of a comparison."""

import math
import re
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from observability_assets.datasets.declaration import Input
from observability_assets.detection.metric_levels import RISES_A_RESET
from observability_assets.detection.metric_names import meaning_of
from observability_assets.detection.signal import ComparisonWindow
from observability_assets.identity.directory import CATALOGUE, directory_of
from observability_assets.lake.tables import TABLES
from observability_assets.rollups.sightings import SIGHTINGS, namesakes_among, sighted_in
from observability_assets.slices.metrics.selector import Selector, offer
from resources.config.clock import MINUTE, Window
from resources.config.errors import InputError
from resources.lake.database import named_text
from resources.lake.reader import Reader

# What is read, in the hours of `periods_read`. The rollups tell namesakes apart.
METRIC_INPUTS = (Input("metrics"), CATALOGUE, *(Input(each.name) for each in SIGHTINGS))
# How far before a period the sample is sought that a counter's first increase is measured from.
LOOKBACK = timedelta(minutes=15)
# The baseline is cut into intervals as long as the window, so that slow drift counts as noise, within these limits.
MIN_INTERVALS, MAX_INTERVALS = 12, 60
# The number of the interval that is the window. The baseline's count from 1.
WINDOW = 0
_SERIES = ["component", "node", "resource", "attributes"]


@dataclass(frozen=True)
class Samples:
    """A metric's series."""

    # `series`, `interval`, `samples` and `amount`. An amount is events, or a gauge's level times its minutes.
    amounts: pl.DataFrame
    # `series`, `key` and `value`.
    labels: pl.DataFrame
    is_whole: bool
    counts_events: bool


def periods_read(comparison: ComparisonWindow) -> list[Window]:
    return [Window(each.start - LOOKBACK, each.end) for each in (comparison.window, comparison.baseline)]


class ComponentMetrics:
    """The metrics of a service with all its pods, or of one pod or node."""

    def __init__(self, reader: Reader, component: str, comparison: ComparisonWindow) -> None:
        self._reader, self._db, self._comparison = reader, reader.db, comparison
        self.component = self._bind_rows(component)
        described = "SELECT split_part(metric, '{', 1), mode(type), mode(unit) FROM explained_rows GROUP BY ALL"
        self._described = {name: (type_, unit) for name, type_, unit in self._db.frame(described).rows()}

    def read(self, *selectors: Selector) -> tuple[list[Samples], dict[int, float]]:
        """Each metric, and the minutes of each interval in which the component reported."""
        for each in selectors:
            if each.name not in self._described:
                offered = offer(each.name, self._described)
                raise InputError(f"{self.component} has no metric {each.name!r} at that time; it has {offered}")
        found, intervals = [], None
        for each in selectors:
            type_ = self._load(each.name)
            step_s = self._db.frame("SELECT median(since_s) FROM explained_samples").item() or MINUTE.total_seconds()
            intervals = self._bind_intervals(step_s) if intervals is None else intervals
            found.append(self._samples(each, type_, step_s))
        assert intervals is not None
        return found, dict(intervals.select("number", (pl.col("to_s") - pl.col("from_s")) / 60).rows())

    def _bind_rows(self, spelling: str) -> str:
        periods = periods_read(self._comparison)
        hours = sorted({hour for each in periods for hour in each.hours()}.intersection(self._reader.hours()))
        namesakes = namesakes_among(sighted_in(self._reader, hours), self._reader)
        namesakes.bind_files(self._db, "all_metrics", self._reader.files("metrics", hours), TABLES["metrics"].schema)
        rows = [(number, each.start, each.end) for number, each in enumerate(periods)]
        self._db.bind("explained_periods", pl.DataFrame(rows, ["period", "since", "until"], orient="row"))
        in_periods = "all_metrics JOIN explained_periods ON time >= since AND time < until WHERE value IS NOT NULL"
        seen = self._db.frame(f"SELECT DISTINCT component, coalesce(service, component) AS owner FROM {in_periods}")
        if seen.is_empty():
            raise InputError(f"there are no metrics from {self._comparison.window}, or in the baseline")
        names, listed = {*seen["component"], *seen["owner"]}, directory_of(self._reader).listed(spelling)
        fitting = [name for name in (spelling, listed and listed.name) if name and name in names]
        if not fitting:
            offered = offer(spelling, set(seen["owner"].drop_nulls()))
            raise InputError(f"no component {spelling!r} has metrics at that time; these do: {offered}")
        self._db.run(
            "CREATE OR REPLACE TEMP TABLE explained_rows AS"
            " SELECT period, time, component, node, resource, attributes, metric, type, unit, value"
            f" FROM {in_periods} AND (component = $name OR service = $name)",
            {"name": fitting[0]},
        )
        return fitting[0]

    def _load(self, name: str) -> str:
        """Returns its type: gauge, counter, delta, or rate for a delta that was stored as so many a second."""
        type_, unit = self._described[name]
        self._db.run(named_text(__package__, "sql/samples.sql"), {"metric": name, "is_delta": type_ == "delta"})
        if type_:
            return str(type_)
        stem = re.sub(r"_(sum|count|bucket)$", "", name)
        is_histogram = stem != name and {f"{stem}_sum", f"{stem}_count"} <= self._described.keys()
        if not (is_histogram or meaning_of(name, {}, unit).counter):
            return "gauge"
        # An export may keep a counter's name on what is already a rate, and that falls as often as it rises.
        moves = "SELECT count_if(rise > 0), count_if(rise < 0), count_if(rise IS NULL) FROM explained_samples"
        rises, falls, series = self._db.frame(moves).row(0)
        return "counter" if falls <= series / 2 + rises / RISES_A_RESET else "gauge"

    def _bind_intervals(self, step_s: float) -> pl.DataFrame:
        window = self._reported(0, self._comparison.window, step_s)
        start, end = self._reported(1, self._comparison.baseline, step_s)
        wanted = max(min(window[1] - window[0], (end - start) / MIN_INTERVALS), (end - start) / MAX_INTERVALS)
        turn = max(round(step_s), MINUTE.total_seconds())
        width = turn * max(round(wanted / turn), 1)
        count = max(math.floor((end - start) / width), 1)
        edges = [*(start + n * width for n in range(count)), end]
        rows = [(0, WINDOW, *window), *((1, n + 1, edges[n], edges[n + 1]) for n in range(count))]
        self._db.bind("all_intervals", pl.DataFrame(rows, ["period", "number", "from_s", "to_s"], orient="row"))
        # Where the component sent nothing at all, nobody was looking.
        intervals = self._db.frame(
            "FROM all_intervals AS each"
            " SEMI JOIN (SELECT DISTINCT period, epoch(time) AS at_s FROM explained_rows) AS seen"
            " ON seen.period = each.period AND at_s >= from_s AND at_s < to_s ORDER BY number"
        )
        self._db.bind("explained_intervals", intervals)
        return intervals

    def _reported(self, number: int, period: Window, step_s: float) -> tuple[float, float]:
        """The period in epoch seconds, less the time before the component's first sample and after its last."""
        times = "SELECT epoch(min(time)), epoch(max(time)) FROM explained_rows WHERE period = $number"
        first, last = self._db.frame(times, {"number": number}).row(0)
        if last is None or last < period.start.timestamp():
            name, way_out = ("baseline", "name another baseline") if number else ("window", "widen or move it")
            raise InputError(f"{self.component} has no metrics in the {name} ({period}); {way_out}")
        return max(first, period.start.timestamp()), min(last + step_s, period.end.timestamp())

    def _samples(self, selector: Selector, type_: str, step_s: float) -> Samples:
        rows = self._db.frame(named_text(__package__, "sql/amounts.sql"), {"type": type_, "step_s": step_s})
        series = rows.select(_SERIES).unique(maintain_order=True).with_row_index("series")
        self._db.bind("explained_series", series)
        labels = self._db.frame(named_text(__package__, "sql/labels.sql"))
        for key, value in selector.labels.items():
            if (having := labels.filter(key=key, value=value)).is_empty():
                values = set(labels.filter(key=key)["value"])
                offered = f"{key} is {offer(value, values)}" if values else f"it has {offer(key, set(labels['key']))}"
                raise InputError(f"no series of {selector.name} has {key}={value!r} at that time; {offered}")
            labels, series = (each.join(having, on="series", how="semi") for each in (labels, series))
        amounts = rows.join(series, on=_SERIES, nulls_equal=True).select(
            "series", "interval", "samples", pl.col("amount") / (60 if type_ == "gauge" else 1)
        )
        if amounts.is_empty():
            raise InputError(f"{selector.name} has too few samples at that time; widen or move the window")
        # A rate's intervals are never exactly as long as its step.
        scale, slack = (step_s, 0.02) if type_ == "rate" else (1, 0)
        fractions = "SELECT avg((abs(value * $scale - round(value * $scale)) > $slack * abs(value * $scale))::INT)"
        share = self._db.frame(f"{fractions} FROM explained_samples WHERE value != 0", {"scale": scale, "slack": slack})
        labels = labels.filter(~pl.col("key").is_in(list(selector.labels)))
        return Samples(amounts, labels, is_whole=(share.item() or 0) < 0.1, counts_events=type_ != "gauge")
