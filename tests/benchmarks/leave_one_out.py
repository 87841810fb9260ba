"""Chooses the ranker's numbers on two data sets, and scores them on the third.

Needs the tenants trainticket, boutique and petshop in $ONTOSCOPE_HOME. Where several choices tie, their mean is shown.
"""

from itertools import product
from statistics import fmean
from unittest.mock import patch

from observability_assets.exam.keys import read_key
from observability_assets.exam.statistics import place_of
from observability_assets.ranking import thresholds
from observability_assets.ranking.causes import probabilities, rank, separate_faults
from observability_assets.ranking.window import examine
from resources.lake.tenant import open_tenant
from tests.commands import DATA

SETS = {"trainticket": ["trainticket"], "boutique": ["boutique"], "petshop": ["petshop", "petshop-quiet"]}
RANKING = {"EXPLAINED_AWAY": [0.5, 0.8, 0.95], "AMPLIFICATION": [1, 2, 4], "NOTHING_BELOW": [0.5, 0.75, 1]}
CALIBRATION = {"SHARPNESS": [1, 2, 3, 4, 6], "NONE_OF_THESE": [0.05, 0.1, 0.15, 0.2, 0.3]}


def load(name):
    with open_tenant(name) as tenant:
        cases = [case for key in SETS[name] for case in read_key(DATA / "cases" / f"{key}.csv")]
        found = (examine(tenant, case.question, {}) for case in cases)
        return [(f.signals, f.context, [x.component for x in c.faults]) for c, f in zip(cases, found, strict=True)]


def outcomes(cases):
    for signals, context, causes in cases:
        suspects = rank(signals, context)
        scores = (
            {each.component.owner.name: each.score for each in suspects} if separate_faults(suspects, context) else {}
        )
        yield causes, place_of(causes, scores) == 1, probabilities(list(scores.values()))


def first(cases):
    return fmean(right for causes, right, _ in outcomes(cases) if causes)


def brier(cases):
    return fmean((chances[0] - right) ** 2 for _, right, chances in outcomes(cases) if chances)


def left_out(sets, grid, measure, best):
    trials = []
    for values in product(*grid.values()):
        with patch.multiple(thresholds, **dict(zip(grid, values, strict=True))):
            trials.append({name: measure(cases) for name, cases in sets.items()})
    for name in sets:
        elsewhere = [sum(score for other, score in trial.items() if other != name) for trial in trials]
        yield fmean(trial[name] for trial, score in zip(trials, elsewhere, strict=True) if score == best(elsewhere))


if __name__ == "__main__":
    sets = {name: load(name) for name in SETS}
    print("| left out | first | Brier |\n|---|---|---|")
    for row in zip(sets, left_out(sets, RANKING, first, max), left_out(sets, CALIBRATION, brier, min), strict=True):
        print("| {} | {:.0%} | {:.2f} |".format(*row))
