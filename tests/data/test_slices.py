"""`explain` on real anomalies of a video service, through the commands. Run with -s to see the figures."""

import csv
import hashlib

import pytest

from tests.commands import DATA, json_lines, needs_data
from tests.labelled_metrics import f1

pytestmark = [needs_data, pytest.mark.long]
TIMES = ("start", "end", "baseline_start", "baseline_end")


def answer(case):
    times = [part for name in TIMES for part in (f"--{name.replace('_', '-')}", case[name])]
    question = "--component", case["component"], "--metric", "stalled", "--per", "viewers"
    (found,) = json_lines("explain", "--tenant", "video", *question, *times)
    true = {frozenset(tuple(pair.split("=")) for pair in each.split("&")) for each in case["slices"].split(";")}
    return {frozenset(each["where"].items()) for each in found["slices"]}, true


def test_explain_finds_the_slices_of_real_anomalies():
    json_lines("ingest", "--tenant", "video", "--format", "metrics", *sorted((DATA / "slices").glob("*.csv.gz")))
    with (DATA / "cases/slices.csv").open(encoding="utf-8") as file:
        cases = sorted(csv.DictReader(file), key=lambda case: hashlib.sha256(case["component"].encode()).hexdigest())
    answers = [answer(case) for case in cases]
    half = len(answers) // 2
    for name, part in {"development": answers[:half], "set aside": answers[half:], "all": answers}.items():
        right, named, true = (sum(each) for each in zip(*((len(a & b), len(a), len(b)) for a, b in part), strict=True))
        print(f"{name}: F1 {f1(part):.3f}, with {right} right of {named} named and {true} in the key")
    assert f1(answers) >= 0.65
