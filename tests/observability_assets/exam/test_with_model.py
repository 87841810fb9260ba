import re

import pytest

from observability_assets.exam.case import Case, Fault, set_cases
from observability_assets.exam.keys import read_key
from observability_assets.exam.labelling import kappa, label_reports
from observability_assets.exam.runner import run_exam
from resources.config.errors import InputError
from resources.llm.gateway import gateway_for
from tests.commands import error_of, json_lines
from tests.model import QUESTION, blames, busy_database, with_settings
from tests.telemetry import at, land_texts, prepare_for_ranking

ROLES = 'model.roles = {labeller = "one", second_labeller = "other", adjudicator = "judge"}'


def test_each_arm_has_its_marks_its_cost_and_its_unseen_citations(tenant, model):
    def play(body):
        if "one short sentence" in body["messages"][0]["content"]:
            return ["It is db.", "Surely db's CPU", "I blame mail"][body["seed"] - 1]
        has_graph = "ranked_by_code" in body["messages"][1]["content"]
        return blames("db")(body) if has_graph else blames("db", evidence=["e999"])(body)

    busy_database(tenant)
    tenant = with_settings(tenant, "model.prices.scripted = {input = 1000, output = 5000}")
    set_cases(tenant, [Case(name="db", question=QUESTION, faults=[Fault(component="db")])])
    model.plays(play)
    result = run_exam(tenant, gateway_for(tenant), agents=True)
    marks = {
        name: (result.arms[name].ac_at_1.value, use.fallbacks.value, use.unseen_citations.value, use.tokens_a_case)
        for name, use in result.model_use.items()
    }
    assert marks == {
        "ours with model": (1, 0, 0, 120),
        "graph, one prompt": (1, 0, 0, 120),
        "graph, specialists": (1, 0, 0, 120),
        "raw, one prompt": (0, 1, 1, 240),
        "raw, specialists": (0, 1, 1, 240),
    }
    assert result.model_use["raw, one prompt"].cost_a_case == pytest.approx(0.4)
    assert [each.value for each in vars(result.repeatability).values()] == pytest.approx([1, 1, 0, 1 / 3])


def test_kappa_is_agreement_beyond_chance():
    # 70% agree, where chance would give 50%.
    assert kappa([("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15) == pytest.approx(0.4)
    assert (kappa([("y", "y")] * 3), kappa([])) == (None, None)


@pytest.mark.system
def test_reports_are_labelled_twice_judged_blind_and_left_out_if_disputed(tenant, model, tmp_path):
    def play(body):
        text = body["messages"][0]["content"]
        if body["model"] == "judge":
            # On one report it only ever picks the first.
            return {"right": "A" if "murky" in text else re.search(r'(\w): component "db"', text)[1]}
        name = "db" if "plain" in text or body["model"] == "other" else "web"
        return {"component": re.search(rf'(c\d): "{name}"', text)[1], "reason": "disk"}

    reports = {
        f"={word}.md": f"---\ntitle: A {word} case\nstart: {at(60 * n).isoformat()}\n---\nweb and db failed."
        for n, word in enumerate(["plain", "arguable", "murky"])
    }
    land_texts(tenant, "markdown", reports)
    prepare_for_ranking(tenant, catalogue=[{"name": name, "kind": "service"} for name in ("web", "db")])
    model.plays(play)
    with pytest.raises(InputError, match="two different models"):
        label_reports(gateway_for(tenant))
    with_settings(tenant, ROLES)
    command = "label", "--tenant", "shop", "--output", tmp_path / "key.csv"
    (labels,) = json_lines(*command)
    assert [each["status"] for each in labels["reports"]] == ["agreed", "adjudicated", "disputed"]
    assert (labels["kappa_component"], labels["kappa_reason"]) == (0, None)
    assert not any("other" in body["messages"][0]["content"] for body in model.requests if body["model"] == "judge")
    cases = read_key(tmp_path / "key.csv")
    assert [(case.name[0].isdigit(), case.faults[0].component, case.labelled_by) for case in cases] == [
        (True, "db", "model-labelled: one, other")
    ] * 2
    assert "exists already" in error_of(*command)
