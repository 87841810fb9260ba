"""Tries what confirmed incidents teach. Each one judges a candidate that has learnt only from those before it."""

import math
from collections.abc import Callable, Collection, Sequence
from statistics import fmean
from typing import NamedTuple, TypeVar

from observability_assets.feedback import learning
from observability_assets.feedback.learning import Lesson
from observability_assets.feedback.past import PastIncident
from observability_assets.learning.propagation import RANKS, Propagation, Rates
from observability_assets.learning.trial import Trial, trial
from observability_assets.learning.versions import Kind, Learnt, Version
from observability_assets.ranking.causes import probabilities, rank
from observability_assets.ranking.experience import Experience
from observability_assets.ranking.precedents import Precedent, Precedents, signature_of
from observability_assets.ranking.priors import Priors

# Mistakes are too rare to judge by in a few dozen incidents. The chance that the cause is given moves in every one.
RANKING = "the chance given to the confirmed cause"
PLACING = "the mean reciprocal rank of the confirmed cause"
FORECASTING = "the score for saying who is hit"
MAX_JUDGES = 50
# Contradicting at least this many clear causes, and this share of them, is not believed.
MIN_CONTRADICTIONS, MAX_CONTRADICTED = 3, 1 / 3

Past = Sequence[PastIncident]
Outcome = TypeVar("Outcome")


class Ranked(NamedTuple):
    """Of the confirmed cause."""

    reciprocal_rank: float
    chance: float


def priors(old: Priors, past: Past, undone: Collection[str]) -> Priors:
    old = _still_believed(old, past)

    def lifts(teachers: Past) -> dict[str, float]:
        return learning.learn(map(_lesson, teachers))

    # Weights touch every later incident, like or not, so only mended mistakes speak for them.
    both = _outcomes(old, past, undone, lambda each, taught: _ranked(each, Experience(lifts(taught))).reciprocal_rank)
    tried = trial(PLACING, *both, _doubt(past))
    # A confirmation that was corrected or undone teaches an old version no longer.
    standing = [
        each.model_copy(update={"weights": lifts(_taught(each, past))}) if each.cases else each for each in old.versions
    ]
    weights = lifts(past)
    new = old.model_copy(update={"versions": standing}).after(tried, _keys(past), undone, weights)
    default, learnt = learning.cross_validated([*map(_lesson, past)])
    scores = {"default_score": default, "learnt_score": learnt, "promoted": bool(new.in_use(undone))}
    return new.model_copy(update={"incidents": len(past), "lifts": weights, **scores})


def precedents(old: Precedents, past: Past, undone: Collection[str]) -> Precedents:
    old = _still_believed(old, past)
    found = {each.key: _precedent(each) for each in past}

    tried = _ranking_trial(
        old, past, undone, lambda teachers: Experience(voters=[found[each.key] for each in teachers])
    )
    new = old.after(tried, _keys(past), undone)
    return new.model_copy(update={"incidents": list(found.values())})


def propagation(old: Propagation, past: Past, undone: Collection[str]) -> Propagation:
    """It is promoted for its forecasts, and the ranking uses it only if that wins a trial of its own."""
    old = _still_believed(old, past)
    found = {each.key: each.outbreak.spread(each.key, each.known_at, each.cause) for each in past}

    def rates(teachers: Past) -> Rates:
        return Rates(found[each.key] for each in teachers)

    def forecasting(each: PastIncident, teachers: Past) -> float:
        if teachers:
            forecast = each.outbreak.forecast(each.cause, rates(teachers))
            return _brier_score(each, lambda name: forecast[name].chance)
        # The best that can be said without it: the share of components that an incident usually hits.
        usual = fmean([1 - _brier_score(other, lambda name: 0) for other in _before(each, past)] or [0])
        return _brier_score(each, lambda name: usual)

    def ranking(teachers: Past) -> Experience:
        return Experience(rates=rates(teachers), rates_rank=True)

    tried = trial(FORECASTING, *_outcomes(old, past, undone, forecasting), _doubt(past))
    in_use = old.in_use(undone)
    # A version that does not rank has no cases that could flatter it.
    ranked_before = bool(in_use and in_use.weights.get(RANKS))
    ranks = _ranking_trial(old if ranked_before else Learnt(), past, undone, ranking)
    still_ranks = ranked_before and ranks.candidate >= ranks.current
    new = old.after(tried, _keys(past), undone, {RANKS: float(still_ranks or not ranks.objection)})
    return new.model_copy(update={"spreads": list(found.values())})


def _ranking_trial(old: Learnt, past: Past, undone: Collection[str], teach: Callable[[Past], Experience]) -> Trial:
    both = _outcomes(old, past, undone, lambda each, teachers: _ranked(each, teach(teachers)))
    before, after = (math.fsum(each.reciprocal_rank for each in side) for side in both)
    objection = _doubt(past) or ("it ranks the confirmed causes lower" if after < before else "")
    current, candidate = ([each.chance for each in side] for side in both)
    return trial(RANKING, current, candidate, objection)


def _outcomes(
    old: Learnt, past: Past, undone: Collection[str], judge: Callable[[PastIncident, Past], Outcome]
) -> tuple[list[Outcome], list[Outcome]]:
    """Of each new incident, by what the version in use was taught, and by all that came before."""
    judges, taught = _judges(old, past, undone), _taught(old.in_use(undone), past)
    return [judge(each, _before(each, taught)) for each in judges], [
        judge(each, _before(each, past)) for each in judges
    ]


def _judges(old: Learnt, past: Past, undone: Collection[str]) -> Past:
    """Windows that overlap are one incident, and so one case."""
    apart = [each for n, each in enumerate(past) if not (n and past[n - 1].window.overlaps(each.window))]
    return [each for each in apart if old.unseen(each.key, undone)][-MAX_JUDGES:]


def _doubt(past: Past) -> str:
    """Confirmations that are all wrong in the same way would agree with each other, and so win any trial."""
    agreeing = list(_agreement(past[-MAX_JUDGES:]).values())
    if (count := agreeing.count(False)) >= MIN_CONTRADICTIONS and count >= MAX_CONTRADICTED * len(agreeing):
        return f"{count} of {len(agreeing)} incidents with a clear cause were confirmed as something else; check them"
    return ""


def _still_believed(old: Kind, past: Past) -> Kind:
    """A version may have been promoted before there were enough contradictions to doubt it."""
    doubted = {key for key, agrees in _agreement(past).items() if not agrees} if _doubt(past) else set()
    return old.model_copy(update={"versions": [each for each in old.versions if doubted.isdisjoint(each.cases)]})


def _agreement(past: Past) -> dict[str, bool]:
    """By key, for each incident with a clear cause, whether that is the one that was confirmed."""
    return {each.key: each.clear_cause == each.cause for each in past if each.clear_cause}


def _before(incident: PastIncident, past: Past) -> Past:
    return [each for each in past if each.window.end <= incident.window.start]


def _taught(version: Version | None, past: Past) -> Past:
    return [each for each in past if version and each.key in version.cases]


def _keys(past: Past) -> list[str]:
    return [each.key for each in past]


def _ranked(incident: PastIncident, experience: Experience) -> Ranked:
    suspects = rank(incident.signals, experience.advised(incident.outbreak, incident.context))
    chances = zip(suspects, probabilities([each.score for each in suspects]), strict=True)
    own = (
        Ranked(1 / n, chance)
        for n, (each, chance) in enumerate(chances, 1)
        if each.component.owner.name == incident.cause
    )
    return next(own, Ranked(0, 0))


def _brier_score(incident: PastIncident, chance: Callable[[str], float]) -> float:
    """Taken from one, so that higher is better."""
    others = (name for name in incident.sites if name != incident.cause)
    return 1 - fmean([(chance(name) - (name in incident.outbreak.onsets)) ** 2 for name in others] or [0])


def _lesson(incident: PastIncident) -> Lesson:
    return Lesson(incident.signals, incident.context, frozenset([incident.cause]))


def _precedent(incident: PastIncident) -> Precedent:
    return Precedent(
        key=incident.key,
        incident=incident.confirmed.incident,
        start=incident.outbreak.onsets.get(incident.cause, incident.window.start),
        end=incident.window.end,
        known_at=incident.known_at,
        cause=incident.cause,
        reason=incident.confirmed.reason,
        worked=incident.confirmed.worked,
        signature=signature_of(incident.signals, incident.context),
    )
