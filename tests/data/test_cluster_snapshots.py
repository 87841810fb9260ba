"""The public snapshots of a real cluster, which were in view when the rules were written."""

import csv
from datetime import datetime

from observability_assets.detection.signal import comparison_of
from observability_assets.investigation.inquiry import investigate_window
from observability_assets.ranking.window import Question
from resources.config.clock import Window
from tests import building
from tests.commands import DATA, json_lines, needs_data
from tests.manifests import first_cause
from tests.telemetry import land_file

pytestmark = needs_data


def cases():
    with (DATA / "cases" / "kubernetes.csv").open() as file:
        return list(csv.DictReader(file))


def test_the_faulty_object_is_first_with_a_fitting_finding(lake):
    missed = []
    for number, case in enumerate(cases()):
        tenant, folder = lake.tenant_to_fill(f"case{number}"), DATA / "kubernetes" / case["case"]
        at, start, end = (datetime.fromisoformat(case[name]) for name in ("at", "start", "end"))
        land_file(tenant, "kubernetes", folder / "cluster.json.gz", at=at)
        land_file(tenant, "logs", folder / "logs.csv.gz")
        building.harvest(tenant)
        found = first_cause(investigate_window(tenant, Question(comparison_of(Window(start, end)))))
        if found not in [(case["component"], each) for each in case["findings"].split()]:
            missed.append((case["case"], found))
    print(f"missed {len(missed)} of {len(cases())}")
    assert len(missed) <= 0.1 * len(cases()), missed


def test_a_case_from_ingest_to_investigate():
    case = cases()[0]
    folder, ingest = DATA / "kubernetes" / case["case"], ("ingest", "--tenant", "one", "--format")
    json_lines(*ingest, "kubernetes", "--at", case["at"], folder / "cluster.json.gz")
    json_lines(*ingest, "logs", folder / "logs.csv.gz")
    (answer,) = json_lines("investigate", "--tenant", "one", "--start", case["start"], "--end", case["end"])
    assert answer["causes"][0]["component"] == case["component"]
