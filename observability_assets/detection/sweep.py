"""An hour's signals: at the end of each minute, the last few minutes are judged against the hour before them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

import polars as pl

from observability_assets.datasets.formats import Parquet
from observability_assets.datasets.inputs import Inputs
from observability_assets.detection import anomalies, open_hour
from observability_assets.detection.detectors import detect
from observability_assets.detection.signal import ComparisonWindow, Component, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.thresholds import SWEEP_WINDOW
from observability_assets.rollups.rollups import METRIC_MINUTES, POD_MINUTES, ROLLUPS
from resources.config.clock import HOUR, MINUTE, Window, floor, minute_start
from resources.lake.reader import Reader

DATASET = "signals"
# With this many rows the time goes in NumPy, which lets another minute be judged meanwhile.
MIN_SHARED_ROWS, THREADS = 500_000, 2
_TIME = pl.Datetime("us", "UTC")
_TEXT = dict.fromkeys(["detector", "family", "component", "service", "subject", "summary"], pl.String())
SCHEMA = pl.Schema({"detected_at": _TIME, "onset": _TIME, "severity": pl.Float64(), **_TEXT, "rose": pl.Boolean()})
_JUDGED = pl.Schema({**SCHEMA, "alarming": pl.Boolean()})
# Whether the window had spans, and the environment of a component that is kept apart from production.
STORED = pl.Schema({**_JUDGED, "traced": pl.Boolean(), "stage": pl.String()})


def build(inputs: Inputs) -> None:
    hour = inputs.window
    telemetry = Telemetry(inputs, [Window(hour.start - HOUR, hour.end)])
    if not (ends := ends_of_minutes(telemetry, hour)):
        return
    # A later minute can change how a series is read, so a finished hour is judged whole.
    digests = open_hour.digests(inputs, telemetry) if ends[-1] < hour.end else []
    judged = open_hour.judged_until(inputs, DATASET, digests)
    signals, traced = _swept(telemetry, [end for end in ends if end > judged])
    tables = [table_of(signals, traced, telemetry)]
    if judged > hour.start and (stored := inputs.own_file()):
        tables.append(pl.read_parquet(stored, glob=False).filter(pl.col("detected_at") <= judged))
        signals += [each for each in read(inputs, hour.start) if each.detected_at <= judged]
    made_from = [path.name for path in _rollups(inputs)]
    if len(unusual := anomalies.of_hour(telemetry, hour, signals)):
        inputs.write(anomalies.PART, Parquet(anomalies.SCHEMA), [unusual])
    inputs.write(DATASET, Parquet(STORED), [pl.concat(tables).sort(pl.all())], [*made_from, *digests])


def _rollups(inputs: Inputs) -> list[Path]:
    hours = [inputs.hour - HOUR, inputs.hour]
    return [path for each in ROLLUPS if each is not POD_MINUTES for path in inputs.files(each.name, hours)]


def _swept(telemetry: Telemetry, ends: Sequence[datetime]) -> tuple[list[Signal], list[bool]]:
    """The signals, and whether each one's window had spans."""
    comparisons = [replace(comparison_ending(end), is_routine=True) for end in ends]
    signals, traced = [], []
    with ThreadPoolExecutor(THREADS) as threads:
        each_of = threads.map if len(telemetry.rows[METRIC_MINUTES]) >= MIN_SHARED_ROWS else map
        for comparison, found in zip(comparisons, each_of(partial(detect, telemetry), comparisons), strict=True):
            signals += found
            traced += [telemetry.is_traced(comparison.window)] * len(found)
    return signals, traced


def ends_of_minutes(telemetry: Telemetry, hour: Window) -> list[datetime]:
    """Of those that have rows."""
    minutes = pl.concat(rows["minute"] for each, rows in telemetry.rows.items() if each is not POD_MINUTES)
    return [minute_start(minute) + MINUTE for minute in minutes.unique().sort() if minute_start(minute) >= hour.start]


def comparison_ending(end: datetime) -> ComparisonWindow:
    """The baseline stops at the start of the hour before, so that an hour depends on no earlier one."""
    window = Window(end - SWEEP_WINDOW, end)
    return ComparisonWindow(window, Window(max(window.start, floor(end - MINUTE, HOUR)) - HOUR, window.start))


def read(reader: Reader, hour: datetime, dataset: str = DATASET) -> list[Signal]:
    """One for every minute in which it fired, in order of detection."""
    path = reader.file(dataset, hour)
    rows = pl.read_parquet(path, columns=SCHEMA.names(), glob=False).to_dicts() if path else []
    return [
        Signal(component=Component(row.pop("component"), row.pop("service")), family=Family(row.pop("family")), **row)
        for row in rows
    ]


def table_of(signals: Sequence[Signal], traced: Sequence[bool], telemetry: Telemetry) -> pl.DataFrame:
    rows = [
        {**vars(signal), "component": signal.component.name, "service": signal.component.service} for signal in signals
    ]
    stages = pl.Series([telemetry.namesakes[each.component.owner.name].stage for each in signals], dtype=pl.String)
    return pl.DataFrame(rows, _JUDGED).with_columns(traced=pl.Series(traced, dtype=pl.Boolean), stage=stages)
