"""The arithmetic of a band. It holds what was reached on at least two days, so one incident does not widen it."""

from dataclasses import dataclass

import numpy as np

from observability_assets.baselines import thresholds
from observability_assets.baselines.matrices import Matrix, count, highest, line, lowest, mean, quantile


@dataclass(frozen=True)
class Reach:
    """What each series reached on some days: the extremes of its samples, and of its level."""

    days: Matrix
    mean: Matrix
    low: Matrix
    high: Matrix
    level_low: Matrix
    level_high: Matrix


def reach_of(days: Matrix, means: Matrix, low: Matrix, high: Matrix, level_low: Matrix, level_high: Matrix) -> Reach:
    rank = np.where(days < thresholds.MIN_DAYS, 1, 2)
    ranges = lowest(low, rank), highest(high, rank), lowest(level_low, rank), highest(level_high, rank)
    return Reach(days, quantile(means, 0.5), *ranges)


def of_day(
    means: Matrix, traffic: Matrix, low: Matrix, high: Matrix, level_low: Matrix, level_high: Matrix
) -> dict[str, Matrix]:
    """What each series reached in at least two of a day's hours. So one burst does not widen it for the whole day."""
    idle, per_request, fit = line(means, traffic)
    follows = (count(traffic) >= thresholds.MIN_HOURS) & (per_request > 0) & (fit >= thresholds.FOLLOWS)
    follows &= quantile(traffic, 1) >= thresholds.TRAFFIC_SWING * quantile(traffic, 0)
    return {
        "hours": count(means),
        "mean": quantile(means, 0.5),
        "swing": quantile(means, 0.75) - quantile(means, 0.25),
        **{name: lowest(each, count(each).clip(1, 2)) for name, each in (("low", low), ("level_low", level_low))},
        **{name: highest(each, count(each).clip(1, 2)) for name, each in (("high", high), ("level_high", level_high))},
        "idle": np.where(follows, idle, np.nan),
        "per_request": np.where(follows, per_request, np.nan),
    }


def at_this_time(
    means: Matrix, low: Matrix, high: Matrix, level_low: Matrix, level_high: Matrix
) -> tuple[Reach, Matrix]:
    """Also which series are weekly. The axes are the series, the days from yesterday back, and the hours around."""
    daily = [mean(means), np.fmin.reduce(low, 2), np.fmax.reduce(high, 2)]
    daily += [np.fmin.reduce(level_low, 2), np.fmax.reduce(level_high, 2)]
    # At this time, its days of the week differ from each other far more than from themselves a week later.
    weeks = daily[0].reshape(len(means), -1, 7)
    lesser, greater = weeks.min(axis=1), weeks.max(axis=1)
    noise = thresholds.WEEKLY * (greater - lesser).mean(axis=1)
    least_apart = np.maximum(noise, thresholds.MIN_SWING * np.abs(greater.mean(axis=1)))
    is_weekly = lesser.max(axis=1) - greater.min(axis=1) > least_apart
    is_other_weekday = np.arange(1, thresholds.DAYS + 1) % 7 > 0
    alike = (np.where(is_weekly[:, None] & is_other_weekday, np.nan, each) for each in daily)
    return reach_of(count(daily[0]), *alike), is_weekly


def band(ever: Reach, swing: Matrix, now: Reach, is_weekly: Matrix) -> dict[str, Matrix]:
    share = np.maximum(thresholds.MIN_MARGIN, thresholds.MARGIN_DAYS / (ever.days + thresholds.MARGIN_DAYS - 1))
    least_margin = thresholds.MIN_CHANGE * np.abs(ever.mean)

    def beyond(edge: Matrix, direction: int) -> Matrix:
        return np.asarray(edge + direction * np.fmax(share * np.abs(edge - ever.mean), least_margin))

    level_low, level_high = np.fmin(ever.level_low, now.level_low), np.fmax(ever.level_high, now.level_high)
    whole, recurs = level_high - level_low, now.days >= thresholds.MIN_DAYS
    has_shape = (now.days >= thresholds.SHAPE_DAYS) & (is_weekly | (swing > thresholds.MIN_SWING * whole))
    has_shape &= now.level_high - now.level_low < thresholds.SHAPED * whole
    shape_margin = np.where(has_shape, np.fmax(thresholds.SHAPE_MARGIN * whole, least_margin), np.nan)
    return {
        "days": ever.days,
        "expected": np.where(recurs, now.mean, ever.mean),
        "low": beyond(np.fmin(ever.low, now.low), -1),
        "high": beyond(np.fmax(ever.high, now.high), 1),
        "level_low": np.fmax(beyond(level_low, -1), now.level_low - shape_margin),
        "level_high": np.fmin(beyond(level_high, 1), now.level_high + shape_margin),
        "recurring_low": np.where(recurs, beyond(now.low, -1), np.nan),
        "recurring_high": np.where(recurs, beyond(now.high, 1), np.nan),
    }


def traffic_line(days: Matrix, idle: Matrix, per_request: Matrix) -> dict[str, Matrix]:
    """Of the series that followed their traffic on most days."""
    follows = count(per_request) >= np.maximum(thresholds.MIN_DAYS, days / 2)
    lines = {"idle": idle, "per_request": per_request}
    return {name: np.where(follows, quantile(each, 0.5), np.nan) for name, each in lines.items()}


def drift(high: Matrix, is_rate: Matrix) -> dict[str, Matrix]:
    """`high` is of the last hours, the latest first."""
    (_, slope, fit), reached = line(high, -np.arange(high.shape[1])), high[:, 0].astype(float)
    is_rising = ~is_rate & (count(high) == thresholds.DRIFT_HOURS) & (fit >= thresholds.STRAIGHT)
    is_rising &= slope > thresholds.MIN_CHANGE * np.abs(reached) / thresholds.DRIFT_HOURS
    return {"slope": np.where(is_rising, slope, np.nan), "reached": np.where(is_rising, reached, np.nan)}
