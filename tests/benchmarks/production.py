"""Scores the first cause and its scope on simulated production estates, a different one for each seed and fault."""

import argparse
import gc
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import nullcontext
from itertools import product
from pathlib import Path

from tests.production.cases import REQUESTS_PER_SECOND
from tests.production.faults import FAULTS
from tests.production.homes import answer_for, land_case
from tests.production.marking import mistake, scope_of


def seeds(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def faults(text):
    if unknown := set(text.split(",")) - FAULTS.keys():
        raise argparse.ArgumentTypeError(f"no fault {', '.join(sorted(unknown))}; choose from {', '.join(FAULTS)}")
    return text.split(",")


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=seeds, default="1", metavar="A-B")
    parser.add_argument("--faults", type=faults, default=list(FAULTS), metavar="X,Y", help=", ".join(FAULTS))
    parser.add_argument("--traffic", choices=REQUESTS_PER_SECOND, help="default: both")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each case's home here, and reuse it")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the fault and the top three causes")
    return parser.parse_args()


def named(cause, scope):
    return f"{cause.service or cause.component or 'no_anomaly'} {scope}"


def show_causes(answer):
    for cause in answer.causes[:3]:
        print(f"    {cause.score:7.2f} {named(cause, scope_of(cause))} {cause.reason}, {cause.level} {cause.component}")
        for key in cause.evidence:
            print(f"              {answer.evidence[key].summary}")


def run_case(options, seed, fault, traffic):
    began = time.monotonic()
    with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory() as root:
        folder = Path(root) / f"{seed}-{fault}-{traffic}"
        landed = land_case(folder, seed, fault, traffic)
        answer = answer_for(folder, landed)
    wrong, got = mistake(landed.expected, answer), answer.verdict
    if got == "cause_found" and answer.causes:
        got = f"{named(answer.causes[0], scope_of(answer.causes[0]))} ({answer.causes[0].reason})"
    mark = f"WRONG {wrong}" if wrong else "right"
    print(
        f"{mark:13} {seed:>3} {traffic:8} {fault:19} {time.monotonic() - began:4.1f} s"
        f"  expected {named(landed.expected, landed.expected.scopes[0])}  got {got}",
        flush=True,
    )
    if options.verbose:
        print(f"    {landed.start:%FT%TZ} to {landed.end:%FT%TZ}; {landed.description}")
        show_causes(answer)
    return wrong


def show_total(name, outcomes):
    wrong = ", ".join(f"{count} {what}" for what, count in outcomes.items() if what)
    print(f"{name:19} {outcomes[None]:3} of {outcomes.total():<3} {wrong and f'wrong: {wrong}'}".rstrip())


if __name__ == "__main__":
    # A case makes many objects, and none is garbage until it ends.
    gc.set_threshold(1_000_000)
    options = arguments()
    rates = [options.traffic] if options.traffic else list(REQUESTS_PER_SECOND)
    by_fault, by_traffic = defaultdict(Counter), defaultdict(Counter)
    for seed, traffic, fault in product(options.seeds, rates, options.faults):
        wrong = run_case(options, seed, fault, traffic)
        by_fault[fault][wrong] += 1
        by_traffic[traffic][wrong] += 1
    print()
    for name, outcomes in (by_fault | by_traffic | {"all": sum(by_traffic.values(), Counter())}).items():
        show_total(name, outcomes)
