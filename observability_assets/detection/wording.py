"""Numbers as an engineer would say them."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from resources.config.clock import MINUTE

AS_USUAL = ", as is usual at this time of day"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(microseconds: float) -> str:
    return f"{number(microseconds / 1e6)} s" if microseconds >= 1e6 else f"{number(microseconds / 1e3)} ms"


def in_minutes(length: timedelta) -> str:
    """Rounded down, but never to nothing."""
    return f"{length // MINUTE} min" if length >= MINUTE else "under a minute"


def listed(names: Sequence[str], most: int = 3) -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1} others"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def first_few(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def measured(start: datetime, end: datetime) -> str:
    """The same signal has other numbers over another period."""
    clock = "%H:%M" if end - start < timedelta(days=1) else "%Y-%m-%d %H:%M"
    return f"Measured from {start:{clock}} to {end:{clock}} UTC."


def scope_words(scope: Mapping[str, str]) -> str:
    return " and ".join(f"{key} {value}" for key, value in scope.items())


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 or not share else f"{share * 100:.1g}%"


def brief(value: float) -> str:
    """For an axis."""
    size, unit = next((each for each in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if abs(value) >= each[0]), (1, ""))
    return f"{value / size:.3g}{unit}"


def chance(probability: float) -> str:
    """No evidence makes a cause certain or impossible, whatever an answer that an earlier release stored may say."""
    return "under 1%" if probability < 0.01 else f"{min(probability, 0.97):.0%}"
