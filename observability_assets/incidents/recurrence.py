"""Trouble that comes at the same time on other days too, as a backup's or a weekly report's does.

It goes by the stored signals, so it serves spans and logs as well as metrics, whichever detector saw them.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl

from observability_assets.datasets.declaration import Input
from observability_assets.detection import sweep
from observability_assets.detection.alarms import EVENTS
from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.signal import Signal
from observability_assets.detection.thresholds import HALF_SEVERITY
from observability_assets.incidents.episodes import LASTING, signals_of
from resources.config.clock import HOUR, Window
from resources.lake.reader import Reader

# Two of these show a job that runs every day, every working day or every week.
DAYS_AGO = (1, 2, 3, 7, 14)
MIN_DAYS = 2
# An earlier signal stands for its own slot, and for the one on either side.
SLOT = timedelta(minutes=15)
# One that is more than this many times as large as it was is news.
MAX_GROWTH = 2

_STORED = (sweep.DATASET, LASTING)
# A window may begin in the hour before its own.
_BACK = (0, *(24 * days + hours for days in DAYS_AGO for hours in (-1, 0, 1, 2)))
INPUTS = tuple(Input(name, back=_BACK).snapshot() for name in _STORED)

# A service or node, its kind of signal, and which log line it was.
Key = tuple[str, str, str]
_OF_LOGS = [name for name, each in DETECTORS.items() if each.source == "logs"]
_KEY = {
    "owner": pl.coalesce("service", "component"),
    "kind": pl.concat_str("detector", "family", separator=" "),
    "line": pl.when(pl.col("detector").is_in(_OF_LOGS)).then("subject").otherwise(pl.lit("")),
}
_SLOT = pl.col("detected_at").dt.truncate(SLOT)
_SIZE = HALF_SEVERITY * pl.col("severity") / (1 - pl.col("severity"))


def key_of(signal: Signal) -> Key:
    return signal.component.owner.name, signal.kind, signal.subject if signal.detector in _OF_LOGS else ""


def without_recurring(reader: Reader, signals: pl.LazyFrame, hours: Sequence[datetime]) -> pl.LazyFrame:
    """Of those hours' signals. On a tenant's second day, the first has to do."""
    watched = {hour: sum(bool(reader.version(sweep.DATASET, each)) for each in _same_hours(hour)) for hour in hours}
    is_new = pl.col("detected_at").dt.truncate(HOUR).is_in([hour for hour, days in watched.items() if days == 1])
    needed = pl.when(is_new).then(1).otherwise(MIN_DAYS)
    return _with_days(reader, signals, hours).filter(pl.col("days") < needed).select(sweep.STORED.names())


def recurring_in(reader: Reader, window: Window) -> set[Key]:
    """What recurs in every minute of the window in which it showed."""
    hours = window.hours()
    own = signals_of(reader, hours, _STORED).filter(pl.col("detected_at").is_between(window.start, window.end, "right"))
    found = _with_days(reader, own, hours).group_by(*_KEY).agg(pl.min("days")).filter(pl.col("days") >= MIN_DAYS)
    return set(found.select(*_KEY).collect().rows())


def _with_days(reader: Reader, signals: pl.LazyFrame, hours: Sequence[datetime]) -> pl.LazyFrame:
    """Each signal, with the number of those days on which it was about as bad at that time."""
    around = sorted({each + n * HOUR for hour in hours for each in _same_hours(hour) for n in (-1, 0, 1)})
    shifts = pl.LazyFrame(
        [(days, timedelta(days) + n * SLOT) for days in DAYS_AGO for n in (-1, 0, 1)], ["ago", "shift"], orient="row"
    )
    usual = (
        signals_of(reader, around, _STORED)
        .remove(pl.col("family").is_in(list(map(str, EVENTS))))
        .with_columns(**_KEY, slot=_SLOT)
        .group_by(*_KEY, "slot")
        .agg(size=_SIZE.max())
        .join(shifts, how="cross")
        .group_by(*_KEY, "ago", pl.col("slot") + pl.col("shift"))
        .agg(pl.max("size"))
        .group_by(*_KEY, "slot")
        .agg(pl.col("size").sort(descending=True))
    )
    # The largest sizes come first, so the second is what it reached on two days.
    days = (MAX_GROWTH * pl.col("size").list.get(n, null_on_oob=True) >= _SIZE for n in range(MIN_DAYS))
    joined = signals.with_columns(**_KEY, slot=_SLOT).join(usual, [*_KEY, "slot"], "left")
    return joined.with_columns(days=pl.sum_horizontal(days))


def _same_hours(hour: datetime) -> list[datetime]:
    return [hour - timedelta(days) for days in DAYS_AGO]
