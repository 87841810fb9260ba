"""Scores causes, false alarms and probabilities on simulated systems, a different one for each seed."""

import argparse
import pickle
import shutil
import tempfile
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np

from observability_assets.ranking import thresholds
from observability_assets.ranking.causes import probabilities, rank, separate_faults
from observability_assets.ranking.window import examine
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from tests.benchmarks.production import seeds
from tests.systems.cases import draw_case, land_tables
from tests.telemetry import prepare_for_ranking

BANDS = (0, 0.3, 0.5, 0.7, 0.9, 1)
# For each constant, the value that switches its rule off, and then others to try.
ALTERNATIVES = {
    "EXPLAINED_AWAY": (0, 0.7, 0.9),
    "AMPLIFICATION": (1, 3),
    "NOTHING_BELOW": (1, 0.5),
    "OFF_PATH": (1, 0.25),
    "NO_ALARM": (1, 0.25),
    "CHANGE_BOOST": (0, 0.6),
    "MIN_SCORE": (0, 0.3),
}
CALIBRATION = {
    "SHARPNESS": (1.5, 2, 2.5, 3, 4),
    "NONE_OF_THESE": (0.05, 0.1, 0.15, 0.2, 0.3),
    "MAX_PROBABILITY": (0.93, 0.95, 0.97, 0.99),
    "MAX_UNNAMED": (0.1, 0.2, 0.3, 0.4, 0.6),
}


def examined(root, seed, healthy):
    folder = root / f"{'h' if healthy else 'f'}{seed}"
    if not (key := folder / "case").exists():
        shutil.rmtree(folder, ignore_errors=True)
    with open_lake(open_home(folder / "home")) as lake:
        if not key.exists():
            case, tables = draw_case(seed, healthy)
            land_tables(tenant := lake.tenant_to_fill("t"), tables)
            prepare_for_ranking(tenant)
            key.write_bytes(pickle.dumps(case))
        case = pickle.loads(key.read_bytes())
        found = examine(lake.tenant("t"), case.question)
        return case, found.signals, found.context


def ranked(cases):
    """Each case, its suspects' names and scores, and whether a cause was named."""
    for case, signals, context in cases:
        suspects = rank(signals, context)
        yield (
            case,
            {each.component.owner.name: each.score for each in suspects},
            bool(separate_faults(suspects, context)),
        )


def is_right(case, scores, is_named, top=1):
    return is_named and case.cause in list(scores)[:top] if case.cause else not is_named


def show_accuracy(outcomes):
    groups = defaultdict(list)
    for outcome in outcomes:
        case, kind = outcome[0], "faults" if outcome[0].cause else "healthy"
        traces, thin = "with traces" if case.habits.traces else "no traces", case.requests_a_minute < 60
        for name in ("all", f"~ {case.event}", traces, *(["under 1 request a second"] if thin else [])):
            groups[kind, name].append(outcome)
    print("| Cases | | Count | Right | In the top three | No cause named |\n|---|---|---|---|---|---|")
    for (kind, name), own in sorted(groups.items()):
        counts = [sum(is_right(*each, top) for each in own) for top in (1, 3)] + [sum(not each[2] for each in own)]
        print(f"| {kind} | {name} | {len(own)} |", *(f"{count} ({count / len(own):.1%}) |" for count in counts))


def first_chances(outcomes):
    """The probability shown for each first suspect, and whether it was the cause."""
    return [
        (probabilities(list(scores.values()), is_named)[0], next(iter(scores)) == case.cause)
        for case, scores, is_named in outcomes
        if scores
    ]


def show_reliability(outcomes):
    print("\n| Chance shown | Answers | Mean shown | Right |\n|---|---|---|---|")
    chances = first_chances(outcomes)
    for low, high in pairwise(BANDS):
        if own := [each for each in chances if low <= each[0] < high]:
            shown, right = np.mean(own, axis=0)
            print(f"| {low:.0%}–{high:.0%} | {len(own)} | {shown:.0%} | {right:.0%} |")


def show_alternatives(cases):
    def right(cases):
        return sum(is_right(*each) for each in ranked(cases))

    print(f"\nRight as it is: {right(cases)} of {len(cases)}")
    print(
        "With no accounts:", right([(case, signals, replace(context, accounts={})) for case, signals, context in cases])
    )
    for name, values in ALTERNATIVES.items():
        for value in values:
            with patch.object(thresholds, name, value):
                print(f"With {name} = {value}: {right(cases)}")


def show_calibration(outcomes):
    def log_loss(values):
        with patch.multiple(thresholds, **dict(zip(CALIBRATION, values, strict=True))):
            return -fmean(
                np.log(max(chance if right else 1 - chance, 1e-3)) for chance, right in first_chances(outcomes)
            )

    print(
        "\nThe least log loss is with",
        dict(zip(CALIBRATION, min(product(*CALIBRATION.values()), key=log_loss), strict=True)),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=seeds, default="0-89", metavar="A-B", help="the seeds of systems with a fault")
    parser.add_argument("--healthy", type=seeds, default="0-43", metavar="A-B", help="and of those with none")
    parser.add_argument("--tune", action="store_true", help="try other values of the ranker's constants")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each case's home here, and reuse it")
    options = parser.parse_args()
    wanted = [*((seed, False) for seed in options.faults), *((seed, True) for seed in options.healthy)]
    with tempfile.TemporaryDirectory() as folder, get_context("spawn").Pool() as pool:
        cases = pool.starmap(partial(examined, options.keep or Path(folder)), wanted, 4)
    show_accuracy(outcomes := list(ranked(cases)))
    show_reliability(outcomes)
    if options.tune:
        show_alternatives(cases)
        show_calibration(outcomes)
