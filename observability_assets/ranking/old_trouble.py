"""Trouble that began before a window or comes every day, beside what is new in it."""

from collections.abc import Sequence, Set
from dataclasses import replace
from datetime import datetime

from observability_assets.detection.detectors import detect, weight_of
from observability_assets.detection.signal import JUST_BEFORE, ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.weights import strongest
from observability_assets.detection.wording import AS_USUAL
from observability_assets.incidents.recurrence import Key, key_of
from observability_assets.ranking import thresholds
from observability_assets.ranking.causes import on_path
from observability_assets.ranking.context import RankingContext
from resources.config.clock import MINUTE, Window

# These reach a caller at once, so one that came before the symptom did not bring it about. A resource may take time.
AT_ONCE = (Family.LATENCY, Family.ERRORS)


def with_standing_trouble(
    signals: Sequence[Signal], telemetry: Telemetry, comparison: ComparisonWindow, context: RankingContext
) -> list[Signal]:
    """A system differs from an old baseline in many ways. What differed about as much before the trouble is old."""
    start = comparison.window.start
    noticed = (each.onset for each in signals if each.component.service == context.symptom and each.family in AT_ONCE)
    period = Window(_last_seen_before(telemetry, start), max(min(noticed, default=start), start))
    earlier = detect(telemetry, replace(comparison, window=period, one_is_enough=True))
    earlier = strongest(each for each in earlier if each.family in AT_ONCE or each.onset < start)
    before = {(each.component.owner, each.kind): each.severity for each in earlier}
    now = {(each.component.owner, each.kind): each.severity for each in strongest(signals)}
    standing = {key for key, severity in now.items() if before.get(key, 0) >= thresholds.STANDING * severity}
    old = [each for each in signals if (each.component.owner, each.kind) in standing]
    return with_old_trouble(
        [each for each in signals if (each.component.owner, each.kind) not in standing], old, context
    )


def _last_seen_before(telemetry: Telemetry, start: datetime) -> datetime:
    """The start of the last minute that has data. Trouble that had ended by then was another fault."""
    before = Window(start - JUST_BEFORE, start)
    known = (each for each in telemetry.reporters.values() if len(each.minutes(before)))
    return min(max((each.start_of(before, -1) for each in known), default=start), start - MINUTE)


def apart_from_recurring(signals: Sequence[Signal], recurring: Set[Key]) -> tuple[list[Signal], list[Signal]]:
    """The others, and then those that recur. They are no alarm, but may still be why an alert fired."""
    usual = [
        replace(each, alarming=False, held=0, summary=each.summary.removesuffix(AS_USUAL) + AS_USUAL)
        for each in signals
        if key_of(each) in recurring
    ]
    return [each for each in signals if key_of(each) not in recurring], usual


def with_old_trouble(signals: Sequence[Signal], old: Sequence[Signal], context: RankingContext) -> list[Signal]:
    """Whoever asks is more likely to mean a new fault, if there is one that could bring about their symptom."""
    known = {(each.component.owner, each.kind) for each in old}
    new = (each for each in signals if (each.component.owner, each.kind) not in known)
    new = (each for each in new if each.alarming and on_path(each.component.owner, context))
    if any(weight_of(each, context.traced) * each.severity >= thresholds.NEW_TROUBLE for each in new):
        old = [replace(each, severity=round(each.severity * thresholds.OLD_TROUBLE, 4)) for each in old]
    worst: dict[object, Signal] = {}
    for each in sorted([*signals, *old], key=lambda each: -each.severity):
        worst.setdefault((each.kind, each.component, each.subject, each.scope), each)
    return list(worst.values())
