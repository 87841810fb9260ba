"""Learns, from confirmed incidents, which kinds of signal sit on causes and which on bystanders."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from observability_assets.detection.signal import Signal
from observability_assets.ranking.causes import rank
from observability_assets.ranking.context import RankingContext

FOLDS = 5
# Each rate starts from this many imaginary cases in which cause and bystander are alike.
SMOOTHING = 5
LIFT_LIMIT = 4.0


@dataclass(frozen=True)
class Lesson:
    signals: Sequence[Signal]
    context: RankingContext
    # The services or nodes at fault.
    causes: frozenset[str]


def cross_validated(lessons: Sequence[Lesson]) -> tuple[float, float]:
    """The cause's mean reciprocal rank with the default weights, and with those that the other folds teach."""
    taught = zip(lessons, held_out(lessons, learn), strict=True)
    learnt = [_reciprocal_rank(replace(each, context=replace(each.context, priors=lifts))) for each, lifts in taught]
    return fmean([*map(_reciprocal_rank, lessons)] or [0]), fmean(learnt or [0])


def learn_if_better(lessons: Sequence[Lesson]) -> dict[str, float]:
    """For the exam, whose cases need not be in order of time."""
    default, learnt = cross_validated(lessons)
    return learn(lessons) if len(lessons) >= FOLDS and learnt > default else {}


def folds(count: int) -> list[int]:
    """Blocks in time order, since neighbouring incidents are too alike to test each other."""
    return [position * FOLDS // count for position in range(count)]


def held_out(lessons: Sequence[Lesson], teach: Callable[[list[Lesson]], dict[str, float]]) -> list[dict[str, float]]:
    """For each lesson, what is taught without its fold."""
    split = list(zip(lessons, folds(len(lessons)), strict=True))
    by_fold = {out: teach([lesson for lesson, fold in split if fold != out]) for out in {fold for _, fold in split}}
    return [by_fold[fold] for _, fold in split]


def learn(lessons: Iterable[Lesson]) -> dict[str, float]:
    on_causes, on_bystanders = Counter[str](), Counter[str]()
    causes = bystanders = 0
    for lesson in lessons:
        shown = {(signal.component.owner.name, signal.kind) for signal in lesson.signals}
        on_causes.update(kind for owner, kind in shown if owner in lesson.causes)
        on_bystanders.update(kind for owner, kind in shown if owner not in lesson.causes)
        causes += len(lesson.causes)
        bystanders += len({owner for owner, _ in shown} - lesson.causes)
    if not on_causes:
        return {}
    log_ratios = {}
    for kind in sorted(on_causes | on_bystanders):
        prior = SMOOTHING * (on_causes[kind] + on_bystanders[kind]) / (causes + bystanders)
        ratio = (
            (on_causes[kind] + prior) / (causes + SMOOTHING) / (on_bystanders[kind] + prior) * (bystanders + SMOOTHING)
        )
        log_ratios[kind] = math.log(ratio)
    # Centred so that a typical cause keeps its score, and with it its verdict and probability.
    centre = fmean(log_ratios[kind] for kind in on_causes.elements())
    return {
        kind: round(min(max(math.exp((log_ratio - centre) / 2), 1 / LIFT_LIMIT), LIFT_LIMIT), 3)
        for kind, log_ratio in log_ratios.items()
    }


def _reciprocal_rank(lesson: Lesson) -> float:
    suspects = rank(lesson.signals, lesson.context)
    best = max((each.score for each in suspects if each.component.owner.name in lesson.causes), default=None)
    return 0.0 if best is None else 1 / sum(each.score >= best for each in suspects)
