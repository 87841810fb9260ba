"""How often a simulated cluster's fault is the first cause, and how often a healthy cluster is given a cause."""

import argparse
import json
import tempfile
import traceback
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

from observability_assets.investigation.inquiry import investigate_window
from observability_assets.operations import first_look
from tests import telemetry
from tests.clusters.cases import case_of
from tests.clusters.faults.catalogue import FAULTS
from tests.clusters.snapshot import logs_of, objects_of

HEALTHY = "healthy"
HEALTHY_PER_SEED = 8


def answer_to(cluster, path):
    path.write_text(json.dumps(objects_of(cluster)))
    rows = logs_of(cluster)
    path.with_suffix(".logs.jsonl").write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
    with first_look.scratch_tenant() as tenant:
        telemetry.land_file(tenant, "kubernetes", path, at=cluster.now)
        telemetry.land(tenant, logs=rows)
        return investigate_window(tenant, first_look.last_minutes(tenant))


def outcome_of(case, answer):
    found = answer.verdict == "cause_found"
    if case.component is None:
        return "false alarm" if found else "right"
    if not found:
        return "no cause"
    if answer.causes[0].component != case.component:
        return "wrong component"
    return "right" if answer.causes[0].finding in case.findings else "wrong finding"


def attempt(name, seed, now, folder, verbose):
    case = case_of(None if name == HEALTHY else name, seed, now)
    cluster = case.cluster
    try:
        answer = answer_to(cluster, folder / f"{name}-{seed}.json")
    except Exception:  # noqa: BLE001 - a crash is a result like any other
        print(f"{name} {seed}: crashed: {traceback.format_exc().splitlines()[-1]}", flush=True)
        return "crashed"
    outcome = outcome_of(case, answer)
    if verbose and outcome != "right":
        print(f"{name} {seed}: {outcome} ({answer.verdict}); expected {case.component} {sorted(case.findings)}")
        print(
            f"  began {cluster.began} s ago, {cluster.delivery}, sparse={cluster.sparse}, "
            f"managed_fields={cluster.managed_fields}, warts: {' '.join(cluster.warts)}"
        )
        for cause in answer.causes[:3]:
            summary = answer.evidence[cause.evidence[0]].summary if cause.evidence else ""
            print(f"  {cause.score:5.1f} {cause.component} [{cause.finding}] {summary}", flush=True)
    return outcome


def seed_range(text):
    first, _, last = text.partition("-")
    if not (seeds := range(int(first), int(last or first) + 1)):
        raise argparse.ArgumentTypeError("the first seed is after the last")
    return seeds


def main():
    names = [*FAULTS, HEALTHY]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=seed_range, default="1-2", metavar="A-B")
    parser.add_argument("--faults", nargs="+", choices=names, default=names, metavar="NAME", help=" ".join(names))
    parser.add_argument("-v", "--verbose", action="store_true", help="print the top three causes of each miss")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each case's objects and logs here")
    options = parser.parse_args()
    now, outcomes = datetime.now(UTC) - timedelta(minutes=5), {}
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for name in options.faults:
            seeds = options.seeds
            if name == HEALTHY:
                seeds = [f"{seed}-{number}" for seed in seeds for number in range(HEALTHY_PER_SEED)]
            outcomes[name] = Counter(attempt(name, seed, now, folder, options.verbose) for seed in seeds)
    healthy = outcomes.pop(HEALTHY, Counter())
    print("| fault | right | misses |\n|---|---|---|")
    for name, counts in outcomes.items():
        misses = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if outcome != "right")
        print(f"| {name} | {counts['right']} of {counts.total()} | {misses} |")
    faults = sum(outcomes.values(), Counter())
    print(f"\nFaults right: {faults['right']} of {faults.total()}")
    print(f"Healthy cases given a cause: {healthy['false alarm']} of {healthy.total()} ({healthy['crashed']} crashed)")


if __name__ == "__main__":
    main()
