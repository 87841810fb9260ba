"""A component's metrics over some hours, each with the band in which it was expected to stay."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from observability_assets.baselines import profiles
from observability_assets.detection import anomalies
from observability_assets.detection.metric_history import OWNER, bands_of
from observability_assets.detection.metric_levels import levels
from observability_assets.detection.metric_panel import metric_panel
from observability_assets.detection.signal import comparison_of
from observability_assets.reports.report import Points
from observability_assets.rollups import rollups
from observability_assets.rollups.sightings import namesakes_among, sighted_in
from resources.config.clock import HOUR, Window
from resources.lake.reader import Reader

MAX_CHARTS = 4
MAX_LINES = 5


@dataclass(frozen=True)
class Band:
    hour: datetime
    low: float
    high: float


@dataclass(frozen=True)
class MetricDay:
    metric: str
    is_rate: bool
    period: Window
    # One for each pod.
    lines: list[Points]
    bands: list[Band]
    anomalies: list[Window]


def metric_days(reader: Reader, component: str, period: Window, name: str = "") -> list[MetricDay]:
    """The series of the metric with that name, or else of any. Those that had an anomaly come first."""
    namesakes = namesakes_among(sighted_in(reader, period.hours()[-2:]), reader)
    plain, bare = namesakes[component].name, pl.col("metric").str.split("{").list.first()
    rows = rollups.scan(rollups.METRIC_MINUTES, reader, Window(period.start - HOUR, period.end))
    rows = rows.filter((pl.col("component") == plain) | (pl.col("service") == plain), bare == name if name else True)
    own = namesakes.renamed(rows.drop("max").collect())
    own = own.filter((pl.col("component") == component) | (pl.col("service") == component))
    panel = metric_panel(own, reader.settings.metric_families)
    if not len(panel.minutes(period)):
        return []
    if (first := panel.start_of(period, 0)) > period.start + HOUR:
        period = Window(first, period.end)
    counter, _, values = levels(panel, comparison_of(period))
    is_own = pl.col("owner").is_in(panel.keys.select(OWNER)["owner"].to_list())
    bands = {
        hour: bands_of(panel, profiles.read(reader, hour).filter(is_own).collect(), counter) for hour in period.hours()
    }
    components, metrics = set(panel.column("component")), panel.column("metric")
    unusual = [each for each in anomalies.anomalies_in(reader, period) if each.component in components]
    names = sorted(set(metrics), key=lambda metric: (not any(each.metric == metric for each in unusual), metric))
    found = []
    for metric in names[:MAX_CHARTS]:
        series = np.flatnonzero(metrics == metric)
        highest = series[np.argsort(-np.fmax.reduce(values[series], axis=1))[:MAX_LINES]]
        ranges = ((hour, float(each.low[series[0]]), float(each.high[series[0]])) for hour, each in bands.items())
        lines = (
            [(panel.start_of(period, int(column)), float(row[column])) for column in np.flatnonzero(np.isfinite(row))]
            for row in values[highest]
        )
        found.append(
            MetricDay(
                metric=metric,
                is_rate=bool(counter[series[0]]),
                period=period,
                lines=[each for each in lines if each],
                bands=[Band(*each) for each in ranges if np.isfinite(each[1])],
                anomalies=[
                    Window(each.start, each.end) for each in unusual if each.metric == metric and each.start < each.end
                ],
            )
        )
    return [each for each in found if each.lines]
