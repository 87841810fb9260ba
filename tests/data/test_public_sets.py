"""The accuracy targets, on the public cases that were used in development."""

import csv
import gzip
import json

import pytest

from observability_assets.exam import openrca_score
from observability_assets.exam.case import Fault
from observability_assets.exam.keys import openrca, read_key
from observability_assets.investigation.competency import Scope, ask
from observability_assets.ranking.window import rank_window
from tests.commands import DATA, json_lines, needs_data
from tests.telemetry import land_file, prepare_for_ranking

pytestmark = needs_data


@pytest.mark.parametrize(
    ("name", "format_name", "first", "top_three"),
    [
        ("trainticket", "nezha", 0.85, 0.9),
        ("boutique", "nezha", 0.85, 0.9),
        ("petshop", "petshop", 0.70, 0.90),
        ("petshop-busy", "petshop", 0.70, 0.87),
    ],
)
@pytest.mark.long
def test_the_cause_is_ranked_first(tenant, name, format_name, first, top_three):
    land_file(tenant, format_name, DATA / name)
    prepare_for_ranking(tenant)
    cases, found = read_key(DATA / "cases" / f"{name}.csv"), []
    for case in cases:
        answer = rank_window(tenant, case.question)
        if answer.verdict == "cause_found":
            found.append([cause.service == case.faults[0].component for cause in answer.causes])
    assert sum(right[0] for right in found) >= first * len(cases)
    assert sum(any(right[:3]) for right in found) >= top_three * len(cases)


@pytest.mark.system
def test_the_rcaeval_case_from_ingest_to_exam():
    json_lines("ingest", "--tenant", "re", "--format", "rcaeval", DATA / "rcaeval")
    (result,) = json_lines("exam", "--tenant", "re", "--cases", DATA / "rcaeval")
    assert [(case["our_answer"], case["our_reason"]) for case in result["cases"]] == [("cartservice", "cpu")]
    assert result["arms"]["ours"]["ac_at_1"]["value"] == 1


def test_petshops_own_key_gives_the_derived_cases():
    def summary(path):
        return {
            case.name: (case.question.comparison.window, case.question.comparison.baseline.start, case.faults)
            for case in read_key(path)
        }

    assert summary(DATA / "petshop") == summary(DATA / "cases" / "petshop.csv")


@pytest.mark.parametrize(("system", "count"), [("Bank", 136), ("Telecom", 51)])
def test_the_openrca_scorer_reproduces_every_published_score(system, count):
    with (DATA / "openrca" / system / "published-predictions.csv").open() as file:
        published = list(csv.DictReader(file))
    ours = []
    for case, row in zip(read_key(DATA / "openrca" / system), published, strict=True):
        answers = [
            Fault(
                component=each.get("root cause component"),
                label=each.get("root cause reason"),
                at=openrca.local_time(each.get("root cause occurrence datetime", "")),
            )
            for each in json.loads(row["prediction"]).values()
        ]
        assert len(case.faults) == len(case.asked)
        ours.append(openrca_score.score(answers, case.asked))
    assert len(ours) == count
    assert ours == pytest.approx([float(row["score"]) for row in published])


@pytest.mark.system
def test_one_question_gives_a_wikimedia_services_hosts_changes_and_incidents(tenant, tmp_path):
    with gzip.open(DATA / "wikimedia/commits.jsonl.gz", "rt") as commits:
        (tmp_path / "c.jsonl").write_text("".join(line for line in commits if '"committed": "2024-06-2' in line))
    land_file(tenant, "conftool", DATA / "wikimedia")
    land_file(tenant, "git", tmp_path / "c.jsonl")
    land_file(tenant, "wikitext", DATA / "wikimedia/incidents")
    prepare_for_ranking(tenant)
    scope = Scope("sessionstore.discovery.wmnet")
    found = {(row["what"].value, row["text"].value) for row in ask(tenant, "service", scope)}
    assert {
        ("host", "kubernetes1005"),
        ("commit", "sessionstore: Upgrade to Java 11"),
        ("incident", "sessionstore"),
    } <= found
    (phases,) = ask(tenant, "incidents", scope)
    assert [term.value[11:16] for term in list(phases)[1:]] == ["02:58", "03:03", "03:22", "03:36"]
