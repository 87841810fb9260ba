"""What a metric measures, as far as its name, unit and type tell."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from observability_assets.detection.metric_families import DOWN, EITHER, KINDS, UP, Kind, kind_of, words_of
from observability_assets.detection.metric_labels import is_failure, is_spare
from observability_assets.detection.signal import RESOURCES, Family
from resources.config.settings import OwnFamily

OwnFamilies = Mapping[str, Sequence[str] | OwnFamily]

# The smallest spread of a pause or wait in seconds, and of a share of the whole.
BRIEF = 0.01
SLIGHT = 0.02
_DIRECTIONS = {"up": UP, "down": DOWN, "either": EITHER}
_SECONDS = {
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("us", "microseconds", "usec"), 1e-6),
    **dict.fromkeys(("ms", "milliseconds", "millis"), 1e-3),
    **dict.fromkeys(("s", "seconds", "secs"), 1.0),
    **dict.fromkeys(("min", "minutes"), 60.0),
    **dict.fromkeys(("h", "hours"), 3600.0),
    **dict.fromkeys(("d", "days"), 86400.0),
}
# In a name, these are as likely to be something else.
_AMBIGUOUS = ("s", "us", "ns", "min", "h", "d")
# What can be used up.
_FINITE = (*RESOURCES, Family.POOL)
_PERCENT = r"(?i)%|pct|perc|util"
_HEADROOM = r"\b(free|idle|avail|available|remaining)\b"


@dataclass(frozen=True)
class Meaning:
    # None if the metric is not judged.
    family: str | None
    direction: int
    # The smallest spread: as a share of the usual value, and in the metric's own unit.
    floor: float
    min_spread: float
    # The value at which a utilisation is full, 100 or 1. Zero for any other metric.
    full: float
    # The seconds in one of its units. Zero if it is not known to be a time.
    seconds: float
    # Its type or, with no type, its suffix says that it is a running total.
    counter: bool
    about_node: bool
    # The tenant's name for a family of its own.
    own_family: str | None = None


def meaning_of(
    metric: str, families: OwnFamilies, unit: str | None = None, type_: str | None = None, in_full: str | None = None
) -> Meaning:
    """`families` are the tenant's own. They come first, and see the name as it is spelt, with its labels.

    `in_full` is what the name stands for, if it is an abbreviation.
    """
    name, _, labels = metric.partition("{")
    for family, own in families.items():
        if any(re.search(pattern, metric) for pattern in (own.patterns if isinstance(own, OwnFamily) else own)):
            if not isinstance(own, OwnFamily):
                kind = next(kind for each, kind in KINDS.items() if each == family)
                return _in_state(_of_name(name, unit, type_, kind), labels)
            kind = KINDS[own.means]
            meaning = _of_name(name, unit, type_, kind)
            return replace(meaning, direction=_DIRECTIONS[own.direction], own_family=family)
    meaning = _of_name(in_full or name, unit, type_, None)
    is_count = meaning.family == Family.TRAFFIC or (meaning.family == Family.OTHER and meaning.counter)
    if is_count and not meaning.seconds and is_failure(labels) and not _is_size(name, unit):
        return replace(meaning, family=Family.ERRORS.value, direction=UP)
    return _in_state(meaning, labels)


def _in_state(meaning: Meaning, labels: str) -> Meaning:
    return replace(meaning, direction=DOWN) if meaning.family in _FINITE and is_spare(labels) else meaning


def _is_size(name: str, unit: str | None) -> bool:
    return unit == "By" or bool(re.search(r"\b(bytes|size)\b", words_of(name)))


@lru_cache(maxsize=10_000)
def _of_name(name: str, unit: str | None, type_: str | None, declared: Kind | None) -> Meaning:
    words = words_of(name)
    in_name = (_SECONDS[word] for word in words.split() if word in _SECONDS and word not in _AMBIGUOUS)
    seconds = _SECONDS.get(unit or "") or next(in_name, 0)
    total = type_ == "counter" if type_ else bool(re.search(r"[_-]total$", name))
    kind = kind_of(name, counts_events=total or type_ in ("delta", "rate"))
    # Half of a histogram of times.
    part = re.search(r"_(sum|count)$", name) if seconds or kind.family is Family.LATENCY else None
    if name.endswith("_bucket"):
        kind = KINDS["ignored"]
    elif part and part[1] == "count" and kind.family:
        # How many requests it has timed says nothing of how long they took.
        kind, seconds = KINDS["traffic" if kind.family in (Family.LATENCY, Family.TRAFFIC) else "other"], 0
    elif 0 < seconds <= 1 and not total and kind.family in (Family.TRAFFIC, Family.OTHER):
        kind = KINDS["latency"]
    kind = declared or kind
    counter = total or bool(part and not type_)
    whole = _whole(name, unit)
    return Meaning(
        family=kind.family.value if kind.family else None,
        direction=DOWN if kind.family in _FINITE and re.search(_HEADROOM, words) else kind.direction,
        floor=kind.floor,
        min_spread=_min_spread(kind, whole, seconds, per_second=counter or type_ == "rate"),
        full=whole if kind.family in _FINITE else 0,
        seconds=seconds,
        counter=counter,
        about_node=bool(re.match(r"(node|host)\b", words)),
    )


def _whole(name: str, unit: str | None) -> float:
    if re.search(r"[._ ](ratio|share|fraction)$", name) or (unit == "1" and "util" in name):
        return 1
    return 100 if unit == "%" or re.search(_PERCENT, name) else 0


def _min_spread(kind: Kind, whole: float, seconds: float, per_second: bool) -> float:
    if not kind.few:
        return 0
    if seconds:
        return BRIEF / seconds
    # A "utilisation" may be a fraction, so the smaller whole is assumed.
    return SLIGHT if whole else kind.few / 60 if per_second else kind.few
