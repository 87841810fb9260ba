"""The rankers that sit the exam. Each gives a score to the services and nodes that it suspects."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from observability_assets.detection.deviation import quantile
from observability_assets.detection.panel import Matrix
from observability_assets.detection.signal import ComparisonWindow, Component
from observability_assets.graph.topology import Topology
from observability_assets.ranking.causes import Suspect, probabilities, rank, separate_faults
from observability_assets.ranking.chains import Event, best_chains, event_of
from observability_assets.ranking.window import Findings

OURS = "ours"
# Stands in for a spread of zero, as a plain robust z-score must.
TINY = 1e-9


@dataclass(frozen=True)
class ExamCase:
    """What the arms see."""

    comparison: ComparisonWindow
    found: Findings
    # How often each answer is in the whole key. Only the commonest-answer arm reads it, and is flattered by it.
    answer_counts: Mapping[str, int]
    # Learnt from the other folds.
    lifts: Mapping[str, float]


@dataclass(frozen=True)
class Reply:
    # Empty when the arm abstains.
    scores: Mapping[str, float]
    # That its first choice is right, if it says.
    probability: float | None = None
    suspects: list[Suspect] = field(default_factory=list)


def at_random(exam_case: ExamCase) -> Reply:
    draw = random.Random(str(exam_case.comparison.window))
    return Reply({name: draw.random() for name in sorted(set(exam_case.found.owners.values()))})


def commonest_answer(exam_case: ExamCase) -> Reply:
    return Reply(exam_case.answer_counts)


def loudest_signal(exam_case: ExamCase) -> Reply:
    def size(baseline: Matrix, change: Matrix) -> Matrix:
        deviation = quantile(np.abs(baseline - quantile(baseline, 0.5)[:, None]), 0.5)
        return quantile(np.abs(change), 1) / np.maximum(deviation, TINY)

    return _by_metric(exam_case, size)


def baro(exam_case: ExamCase) -> Reply:
    """BARO's robust scorer: the highest rise over the median, in interquartile ranges (1 if that is zero)."""

    def size(baseline: Matrix, change: Matrix) -> Matrix:
        between_quartiles = quantile(baseline, 0.75) - quantile(baseline, 0.25)
        return quantile(change, 1) / np.where(between_quartiles > 0, between_quartiles, 1)

    return _by_metric(exam_case, size)


def timing_chains(exam_case: ExamCase) -> Reply:
    return _by_chain(exam_case, None)


def topology_chains(exam_case: ExamCase) -> Reply:
    return _by_chain(exam_case, exam_case.found.context.topology)


def ours(exam_case: ExamCase) -> Reply:
    return ours_with_priors(replace(exam_case, lifts={}))


def ours_with_priors(exam_case: ExamCase) -> Reply:
    context = replace(exam_case.found.context, priors=exam_case.lifts)
    suspects = rank(exam_case.found.signals, context)
    if not separate_faults(suspects, context):
        return Reply({})
    scores = {suspect.component.owner.name: suspect.score for suspect in suspects}
    return Reply(scores, probabilities([suspect.score for suspect in suspects])[0], suspects)


def _by_metric(exam_case: ExamCase, size: Callable[[Matrix, Matrix], Matrix]) -> Reply:
    panel, scores = exam_case.found.telemetry.metrics, dict[str, float]()
    if panel.covers(exam_case.comparison):
        baseline = panel.values("mean", exam_case.comparison.baseline)
        sizes = size(baseline, panel.values("mean", exam_case.comparison.window) - quantile(baseline, 0.5)[:, None])
        for series in np.flatnonzero(np.isfinite(sizes)).tolist():
            owner = panel.component(series).owner.name
            scores[owner] = max(sizes[series], scores.get(owner, -np.inf))
    return Reply(scores)


def _by_chain(exam_case: ExamCase, topology: Topology | None) -> Reply:
    """A suspect's score is that of its best chain to an incident declared at the last signal's onset."""
    events, symptom = list(map(event_of, exam_case.found.signals)), exam_case.found.context.symptom
    declared = max((event.at for event in events), default=exam_case.comparison.window.end)
    incident = Event("incident", "incident", Component(symptom, symptom) if symptom else None, declared, 1)
    scores: dict[str, float] = {}
    for chain in best_chains(events, incident, topology).values():
        if place := chain.events[0].place:
            scores[place.name] = max(chain.score, scores.get(place.name, 0))
    return Reply(scores, max(scores.values(), default=None))


ARMS: dict[str, Callable[[ExamCase], Reply]] = {
    "random": at_random,
    "commonest answer": commonest_answer,
    "loudest signal": loudest_signal,
    "BARO": baro,
    "timing chains": timing_chains,
    "topology chains": topology_chains,
    OURS: ours,
    "ours with priors": ours_with_priors,
}
