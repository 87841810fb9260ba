"""When a version or a variant is new, and not merely seen for the first time."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from observability_assets.rollups.releases import MAX_VALUES

# These are in minutes. A value is compared with what was seen for this long before it.
LOOK_BACK = 360
# Other values must have been seen without it since at least this long before.
MIN_ABSENCE = 5
# It has this long to show that its absence was no accident.
CONFIRM_WITHIN = 60
MIN_SIGHTINGS = 3
# The most that the chance may be of its sightings all falling so late, if it had been there all along.
MAX_CHANCE = 0.001

# For one service's version or one of its flags: in each minute, how often each value was seen.
Sightings = Mapping[int, Counter[str]]


@dataclass(frozen=True)
class Appearance:
    value: str
    # The minute of its first sighting, and that by whose end it was certain.
    minute: int
    confirmed: int
    # The commonest value while it was absent.
    previous: str
    # It had been replaced, and has come back.
    is_return: bool


def appearances(sightings: Sightings) -> list[Appearance]:
    """In order. None depends on anything after the minute that confirms it."""
    minutes, last_seen, found = sorted(sightings), dict[str, int](), list[Appearance]()
    for position, minute in enumerate(minutes):
        for value in sorted(sightings[minute]):
            last, last_seen[value] = last_seen.get(value, minute - LOOK_BACK - 1), minute
            is_return = minute - last <= LOOK_BACK
            if minute - last <= MIN_ABSENCE or (is_return and not _was_replaced(value, minute, found)):
                continue
            absent = minutes[bisect_left(minutes, max(last + 1, minute - LOOK_BACK)) : position]
            if not absent or minute - absent[0] < MIN_ABSENCE or not (before := _variants(sightings, absent)):
                continue
            since = minutes[position : bisect_left(minutes, minute + CONFIRM_WITHIN)]
            if (confirmed := next(_certain(value, before.total(), sightings, since), None)) is not None:
                found.append(
                    Appearance(value, minute, confirmed, max(sorted(before), key=before.__getitem__), is_return)
                )
    return found


def _was_replaced(value: str, minute: int, found: list[Appearance]) -> bool:
    """A variant that a few users get comes and goes with those users. That is no change."""
    known = [each for each in found if each.confirmed < minute]
    return bool(known) and known[-1].value != value


def _variants(sightings: Sightings, minutes: list[int]) -> Counter[str] | None:
    """None if there are too many values for them to be variants."""
    total = Counter[str]()
    for minute in reversed(minutes):
        total.update(sightings[minute])
        if len(total) > MAX_VALUES:
            return None
    return total


def _certain(value: str, before: int, sightings: Sightings, minutes: list[int]) -> Iterator[int]:
    own = total = 0
    for minute in minutes:
        own, total = own + sightings[minute][value], total + sightings[minute].total()
        # The first sighting is not counted, since it is what chose the dividing line.
        if own >= MIN_SIGHTINGS and _chance(own - 1, total - 1, before) <= MAX_CHANCE:
            yield minute


def _chance(own: int, after: int, before: int) -> float:
    """That so many sightings, placed at random among all, are all among the later ones."""
    chance = 1.0
    for drawn in range(own):
        chance *= (after - drawn) / (after + before - drawn)
    return chance
