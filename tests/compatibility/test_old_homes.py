"""A home made by an earlier release opens with all its incidents, verdicts, memory and Dagster history, and that
release's commands, routes and settings still work.
"""

import json
import re

import pytest
import yaml

from tests.compatibility import shop
from tests.compatibility.comparing import lost

# One worker runs them all, since they share an upgrade.
pytestmark = [pytest.mark.system, pytest.mark.xdist_group("old homes")]
STAGES = ["untouched", "after late rows", "after investigating"]
# Once something is built again, it is by another run, and perhaps by a better ranker.
REBUILT = "run|loaded|version|triples|trace_id|fingerprint|incident/evidence|score|chain_score|probability"
RANKERS_NUMBERS = re.compile(r"\b(score|probability)$")


@pytest.fixture(params=STAGES)
def stage(request):
    return request.param


@pytest.fixture
def stored(today, stage):
    return today.stored[stage]


@pytest.fixture
def may_change(stage):
    return None if stage == "untouched" else REBUILT


def test_the_home_was_made_by_the_releases_own_code(old):
    assert old.source / "observability_assets/definitions.py" in old.module_files
    assert [file for file in old.module_files if not file.is_relative_to(old.source)] == []


def test_the_incidents_are_the_same(old, stored):
    assert [(each["id"], each["likeliest_cause"]) for each in stored["incidents"]] == [(old.incident, "db")]
    assert lost(old.stored["incidents"], stored["incidents"]) == []


def test_the_verdict_stands_with_its_notes(old, stored):
    verdict = stored["web"][f"GET /api/t/shop/incidents/{old.incident}"]["json"]["verdict"]
    assert (verdict["action"], verdict["by"], verdict["worked"]) == ("approved", "on-call", [shop.WORKED])
    assert (verdict["card"], verdict["cause"]["component"]) == (old.answers["card"]["id"], "db")


def test_the_memory_finds_the_same_runbooks_and_lesson(old, stored, may_change):
    firsts = {name: hits[0]["source_id"] for name, hits in stored["memory"].items()}
    assert firsts == {"runbook": "certificates.md", "fix": "cpu.md", "lesson": f"incident:{old.incident}"}
    assert lost(old.stored["memory"], stored["memory"], may_change) == []


def test_the_graph_keeps_every_fact(old, stored, may_change):
    facts = [each for each in old.stored["facts"] if not (may_change and RANKERS_NUMBERS.search(each["p"]))]
    assert {"The freezer by the door", "Deploy db 2.0", "db is rebuilding an index"} <= {each["o"] for each in facts}
    assert [each for each in facts if each not in stored["facts"]] == []


def test_no_class_has_fewer_members(old, stored):
    before, now = ({row["type"]: int(row["n"]) for row in each["counts"]} for each in (old.stored, stored))
    assert before["urn:shop:Freezer"] == 1
    assert [name for name, count in before.items() if now.get(name, 0) < count] == []


def test_the_models_hypotheses_stay_in_the_graph(old, stored):
    assert ("one prompt", "db") in {(each["by"], each["suspect"]) for each in old.stored["hypotheses"]}
    assert lost(old.stored["hypotheses"], stored["hypotheses"]) == []


@pytest.mark.parametrize("what", ["questions", "provenance", "terms", "web"])
def test_what_is_asked_gets_the_same_answer(old, stored, may_change, what):
    assert old.stored[what]
    assert lost(old.stored[what], stored[what], may_change) == []


def test_no_file_is_damaged(stored):
    assert stored["verify"]["damaged"] == {}


def test_dagster_keeps_its_runs_and_materializations(old, stored):
    history = old.stored["history"]
    assert {"spans", "investigation", "exam_result"} <= {asset for asset, _, _ in history["materializations"]}
    assert lost(history, stored["history"]) == []


def test_dagster_alone_loads_the_old_dagster_yaml_from_another_folder(old, plain_dagster, folder):
    storage = yaml.safe_load((folder / "copied-dagster/dagster.yaml").read_text())["event_log_storage"]
    assert (storage["module"], storage["class"]) == ("resources.orchestration.event_log", "EventLog")
    assert plain_dagster.returncode == 0, plain_dagster.stderr
    assert lost(json.loads(json.dumps(old.stored["history"])), json.loads(plain_dagster.stdout)) == []


def test_a_backup_keeps_the_releases_format_and_restores_all_that_was_stored(old, restored):
    assert [each["format_version"] for each in restored.stamps] == [1, 1]
    kept = ("incidents", "memory", "hypotheses", "questions", "provenance", "web", "history", "spending")
    assert [each for what in kept for each in lost(old.stored[what], restored.stored[what])] == []
    assert restored.stored["verify"]["damaged"] == {}


def test_what_was_spent_on_the_model_is_remembered(old, today):
    assert old.stored["spending"][0]["calls"] > 0
    assert lost(old.stored["spending"], today.stored["untouched"]["spending"]) == []


@pytest.mark.parametrize("what", ["window", "incident"])
def test_investigating_again_gives_the_same_answer(old, today, what):
    answer = today.answers[what]
    assert (answer["verdict"], answer["method"], answer["causes"][0]["component"]) == ("cause_found", "model", "db")
    assert lost(old.answers[what], answer, REBUILT) == []


def test_the_card_is_still_the_one_that_was_approved(old, today):
    card = today.answers["card"]
    assert (card["steps"], card["verdict"]["card"]) == (["Roll it back"], card["id"])
    assert lost(old.answers["card"], card, REBUILT) == []


def test_the_exam_finds_the_approved_and_the_confirmed_cause(old, today):
    assert [case["causes"] for case in today.answers["exam"]["cases"]] == [["db"], ["db"]]
    assert lost(old.answers["exam"], today.answers["exam"], f"{REBUILT}|brier") == []


def test_late_rows_land_in_both_old_hours(today):
    assert lost({"rows": {"logs": 2}, "duplicates": 0, "rejected": 0, "hours": 2}, today.ingest) == []


def test_a_new_verdict_replaces_the_old_and_is_learnt(old, today):
    cause = {"component": "web", "reason": "traffic"}
    assert lost({"action": "corrected", "by": "reviewer", "cause": cause}, today.corrected) == []
    assert today.new_lesson[0]["source_id"] == f"incident:{old.incident}"
    assert today.last_verify == (0, {})


@pytest.mark.parametrize("kind", ["commands and flags", "assets", "checks", "jobs", "sensors", "schedules"])
def test_no_name_is_gone(old, today, kind):
    assert old.names[kind]
    assert set(old.names[kind]) - set(today.names[kind]) == set()


def test_every_route_of_the_release_is_tried(old):
    tried = [(method, path.partition("?")[0]) for method, path, _ in shop.requests_about(old.incident)]
    untried = [
        (method, pattern)
        for method, pattern in old.routes
        if not any(method == used and re.match(pattern, path) for used, path in tried)
    ]
    assert old.routes
    assert untried == []
    refused = {
        asked for asked, reply in old.stored["web"].items() if asked.startswith("GET") and reply["status"] != 200
    }
    # No daemon is running.
    assert refused == {"GET /health"}


def test_every_setting_of_the_release_means_what_it_did(old, today):
    assert old.settings_left_out == set()
    assert lost(list(old.settings.values()), list(today.settings.values())) == []
