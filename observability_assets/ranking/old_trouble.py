"""Trouble that began before a window's baseline ended, beside what is new in the window."""

from collections.abc import Sequence
from dataclasses import replace

from observability_assets.detection.detectors import weight_of
from observability_assets.detection.signal import Signal
from observability_assets.ranking import thresholds
from observability_assets.ranking.causes import on_path
from observability_assets.ranking.context import RankingContext


def with_old_trouble(signals: Sequence[Signal], old: Sequence[Signal], context: RankingContext) -> list[Signal]:
    """Whoever asks is more likely to mean a new fault, if there is one that could bring about their symptom."""
    known = {(each.component.owner, each.kind) for each in old}
    new = (each for each in signals if (each.component.owner, each.kind) not in known)
    new = (each for each in new if on_path(each.component.owner, context))
    if any(weight_of(each, context.traced) * each.severity >= thresholds.NEW_TROUBLE for each in new):
        old = [replace(each, severity=round(each.severity * thresholds.OLD_TROUBLE, 4)) for each in old]
    worst: dict[object, Signal] = {}
    for each in sorted([*signals, *old], key=lambda each: -each.severity):
        worst.setdefault((each.kind, each.component, each.subject, each.scope), each)
    return list(worst.values())
