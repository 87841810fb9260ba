"""How often `explain` is right on simulated metrics: python -m tests.benchmarks.explain_simulated [CASES [SEED]]"""

import sys

from observability_assets.slices.metrics.belief import believed_slices
from tests.labelled_metrics import KINDS, SITUATIONS, f1, simulate


def answer(kind, situation, seed):
    case = simulate(kind, situation, seed)
    found = believed_slices(case.table).slices
    return {frozenset(case.table.attributes.pairs[column] for column in each) for each in found}, case.planted


def main(cases=100, first_seed=1000):
    print("| Metric |", " | ".join(SITUATIONS), "|")
    for kind in KINDS:
        cells = []
        for situation in SITUATIONS:
            answers = [answer(kind, situation, first_seed + n) for n in range(cases)]
            named = sum(bool(found) for found, _ in answers)
            cells.append(f"F1 {f1(answers):.2f}" if "slice" in situation else f"{named} of {cases} name a slice")
        print(f"| {kind} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
