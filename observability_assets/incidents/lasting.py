"""Trouble that has lasted fills the hour before, and so looks normal. It is judged against the hour before it began."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

import polars as pl

from observability_assets.detection import sweep
from observability_assets.detection.detectors import detect, silence, weight_of
from observability_assets.detection.signal import RESOURCES, ComparisonWindow, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.thresholds import SWEEP_WINDOW
from observability_assets.incidents.episodes import LASTING, MIN_TROUBLE, Episode, episodes, signals_of
from resources.config.clock import HOUR, MINUTE, Window, ceil, floor
from resources.lake.reader import Reader

# After this many hours it is accepted as normal. A resource that is merely busier than it was is accepted sooner.
HOURS_KEPT = 12
RESOURCES_KEPT = timedelta(hours=4)
# Trouble that was seen for less than this has ended, and has not merely been got used to.
MIN_LENGTH = timedelta(minutes=8)
# A baseline that is kept for hours must be long enough to have seen a series' usual ups and downs.
MIN_BASELINE = timedelta(minutes=30)
# The worst so many are followed.
MAX_FOLLOWED = 8
STEP = 2 * MINUTE
# Long enough for two samples of a metric that comes every five minutes.
LONG_WINDOW = timedelta(minutes=10)

# When each kind of signal began on each service or node.
Kinds = Mapping[tuple[str, str], datetime]


def build(reader: Reader, hour: Window) -> list[pl.DataFrame] | None:
    hours = Window(hour.start - HOURS_KEPT * HOUR, hour.end).hours()
    found = episodes(signals_of(reader, hours, [sweep.DATASET]))
    long = (each for each in found if each.end - each.start >= MIN_LENGTH and each.start >= hours[0])
    worst = sorted(long, key=lambda each: -each.trouble)[:MAX_FOLLOWED]
    tables = [table for each in worst for table in _followed(reader, each, hour)]
    return [pl.concat(tables).sort(pl.all())] if tables else None


def signals_in(reader: Reader, comparison: ComparisonWindow) -> list[Signal]:
    """Of trouble that began well before the window, the worst of each kind and subject."""
    window, worst = comparison.window, {}
    stored = (each for hour in window.hours() for each in sweep.read(reader, hour, LASTING))
    for each in sorted(stored, key=lambda each: each.severity):
        if (
            each.onset <= window.start - MIN_LENGTH
            and window.start + SWEEP_WINDOW / 2 <= each.detected_at <= window.end
        ):
            worst[each.kind, each.component, each.subject] = replace(each, detected_at=window.end)
    return list(worst.values())


def _followed(reader: Reader, episode: Episode, hour: Window) -> Iterator[pl.DataFrame]:
    if not (kinds := _kinds(reader, episode)):
        return
    began = floor(episode.start, MINUTE)
    baseline = Window(began - HOUR, began)
    # No hour depends on what was found in the one before, so each checks for itself that there was no recovery.
    ends = [ceil(episode.end, MINUTE) + LONG_WINDOW, *Window(episode.end + LONG_WINDOW, hour.end + HOUR).hours()[1:]]
    for end in (each for each in ends if each <= hour.start):
        window = Window(end - LONG_WINDOW, end)
        if not _still(Telemetry(reader, [baseline, window]), ComparisonWindow(window, baseline), kinds):
            return
    end = max(hour.start + STEP, began + LONG_WINDOW)
    if end > hour.end:
        return
    telemetry, last_seen = Telemetry(reader, [baseline, Window(end - LONG_WINDOW, hour.end)]), max(episode.end, end)
    known_until = sweep.ends_of_minutes(telemetry, hour)[-1:]
    while known_until and end <= known_until[0] and end <= last_seen + LONG_WINDOW:
        window = Window(end - SWEEP_WINDOW, end)
        if all(len(each.minutes(window)) < 2 for each in telemetry.reporters.values()):
            window = Window(end - LONG_WINDOW, end)
        if found := _still(telemetry, ComparisonWindow(window, baseline), kinds):
            since = f", against the hour before {began:%H:%M}"
            found = [
                replace(each, onset=kinds[_kind(each)], summary=each.summary + since, alarming=True) for each in found
            ]
            yield sweep.table_of(found, [telemetry.is_traced(window)] * len(found), telemetry)
            last_seen = max(last_seen, end)
        end += STEP


def _kinds(reader: Reader, episode: Episode) -> Kinds:
    """What it showed. A pod that has gone silent for good was more likely removed."""
    stored = (each for hour in Window(episode.start, episode.end).hours() for each in sweep.read(reader, hour))
    return {
        _kind(each): each.onset
        for each in sorted(stored, key=lambda each: each.onset, reverse=True)
        if each.component.owner.name in episode.components and each.detector != silence.DETECTOR.name
        if episode.start <= each.detected_at <= episode.end
        and weight_of(each, False) * each.severity >= MIN_TROUBLE / 2
    }


def _kind(signal: Signal) -> tuple[str, str]:
    return signal.component.owner.name, signal.kind


def _still(telemetry: Telemetry, comparison: ComparisonWindow, kinds: Kinds) -> list[Signal]:
    """Nothing, unless some of it is still bad enough to be trouble."""
    reported = (each.ends_us(comparison.baseline) for each in telemetry.reporters.values())
    if not any(len(each) and timedelta(microseconds=each[-1] - each[0]) >= MIN_BASELINE for each in reported):
        return []
    is_late = comparison.window.end - comparison.baseline.end > RESOURCES_KEPT
    found = [
        each
        for each in detect(telemetry, comparison)
        if _kind(each) in kinds and not (is_late and each.family in RESOURCES)
    ]
    traced = telemetry.is_traced(comparison.window)
    return found if any(weight_of(each, traced) * each.severity >= MIN_TROUBLE / 2 for each in found) else []
