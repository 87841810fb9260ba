"""Tries what confirmed incidents teach. Each one judges a candidate that has learnt only from those before it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from statistics import fmean

from observability_assets.feedback import learning
from observability_assets.feedback.learning import Lesson, reciprocal_rank
from observability_assets.feedback.past import PastIncident
from observability_assets.learning.propagation import RANKS, Propagation, Rates
from observability_assets.learning.trial import Trial, trial
from observability_assets.learning.versions import Learnt, Version
from observability_assets.ranking.causes import probabilities, rank
from observability_assets.ranking.experience import Experience
from observability_assets.ranking.precedents import Precedent, Precedents, signature_of
from observability_assets.ranking.priors import Priors

RANKING = "the mean reciprocal rank of the cause"
FORECASTING = "the score for saying who is hit"
MAX_JUDGES = 50
# A first suspect with this probability is right about 19 times in 20.
CLEAR = 0.9
MIN_CONTRADICTIONS = 3

Past = Sequence[PastIncident]
# The score of one incident, by what some others teach.
Score = Callable[[PastIncident, Past], float]


def priors(old: Priors, past: Past, undone: Collection[str]) -> Priors:
    def lifts(teachers: Past) -> dict[str, float]:
        return learning.learn(map(_lesson, teachers))

    tried = _trial(RANKING, old, past, undone, lambda each, teachers: _ranked(each, Experience(lifts(teachers))))
    # A confirmation that was corrected or undone teaches an old version no longer.
    standing = [each.model_copy(update={"weights": lifts(_taught(each, past))}) for each in old.versions]
    new = Priors(versions=standing).after(tried, _keys(past), undone, lifts(past))
    default, learnt = learning.cross_validated([*map(_lesson, past)])
    scores = {"default_score": default, "learnt_score": learnt, "promoted": bool(new.in_use(undone))}
    return new.model_copy(update={"incidents": len(past), "lifts": lifts(past), **scores})


def precedents(old: Precedents, past: Past, undone: Collection[str]) -> Precedents:
    found = {each.key: _precedent(each) for each in past}

    def score(each: PastIncident, teachers: Past) -> float:
        return _ranked(each, Experience(voters=[found[teacher.key] for teacher in teachers]))

    new = old.after(_trial(RANKING, old, past, undone, score), _keys(past), undone)
    return new.model_copy(update={"incidents": list(found.values())})


def propagation(old: Propagation, past: Past, undone: Collection[str]) -> Propagation:
    """It is promoted for its forecasts, and the ranking uses it only if that wins a trial of its own."""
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

    def ranking(each: PastIncident, teachers: Past) -> float:
        return _ranked(each, Experience(rates=rates(teachers), rates_rank=True))

    tried, in_use = _trial(FORECASTING, old, past, undone, forecasting), old.in_use(undone)
    # A version that does not rank has no cases that could flatter it.
    ranked_before = bool(in_use and in_use.weights.get(RANKS))
    ranks = _trial(RANKING, old if ranked_before else Learnt(), past, undone, ranking)
    still_ranks = ranked_before and ranks.candidate >= ranks.current
    new = old.after(tried, _keys(past), undone, {RANKS: float(still_ranks or not ranks.objection)})
    return new.model_copy(update={"spreads": list(found.values())})


def _trial(measure: str, old: Learnt, past: Past, undone: Collection[str], score: Score) -> Trial:
    judges, in_use = [each for each in past if old.unseen(each.key)][-MAX_JUDGES:], old.in_use(undone)
    current = [score(each, _before(each, _taught(in_use, past))) for each in judges]
    return trial(measure, current, [score(each, _before(each, past)) for each in judges], _doubt(judges))


def _doubt(judges: Past) -> str:
    """Confirmations that are all wrong in the same way would agree with each other, and so win any trial."""
    agreeing = [
        suspects[0].component.owner.name == each.cause
        for each in judges
        if (suspects := rank(each.signals, each.context))
        if probabilities([suspect.score for suspect in suspects])[0] >= CLEAR
    ]
    if (count := agreeing.count(False)) >= MIN_CONTRADICTIONS and count > agreeing.count(True):
        return f"{count} of {len(agreeing)} incidents with a clear cause were confirmed as something else; check them"
    return ""


def _before(incident: PastIncident, past: Past) -> Past:
    return [each for each in past if each.window.end <= incident.window.start]


def _taught(version: Version | None, past: Past) -> Past:
    return [each for each in past if version and each.key in version.cases]


def _keys(past: Past) -> list[str]:
    return [each.key for each in past]


def _ranked(incident: PastIncident, experience: Experience) -> float:
    return reciprocal_rank(replace(_lesson(incident), context=experience.advised(incident.outbreak, incident.context)))


def _brier_score(incident: PastIncident, chance: Callable[[str], float]) -> float:
    """Taken from one, so that higher is better."""
    others = (name for name in incident.sites if name != incident.cause)
    return 1 - fmean([(chance(name) - (name in incident.outbreak.onsets)) ** 2 for name in others] or [0])


def _lesson(incident: PastIncident) -> Lesson:
    return Lesson(incident.signals, incident.context, frozenset([incident.cause]))


def _precedent(incident: PastIncident) -> Precedent:
    told, signature = incident.confirmed, signature_of(incident.signals, incident.context)
    about = {"incident": told.incident, "reason": told.reason, "worked": told.worked, **vars(incident.window)}
    return Precedent(key=incident.key, known_at=incident.known_at, cause=incident.cause, signature=signature, **about)
