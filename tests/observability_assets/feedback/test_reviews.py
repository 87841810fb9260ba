import json
from dataclasses import replace

import pytest

from observability_assets import on_demand
from observability_assets.exam.keys import confirmed_cases
from observability_assets.feedback.acting import ActionRequest
from observability_assets.investigation import live
from observability_assets.investigation.inquiry import investigate_window
from observability_assets.knowledge import index
from observability_assets.ranking.priors import current_priors
from observability_assets.remediation import reviews
from observability_assets.remediation.card import stored_card
from observability_assets.remediation.proposal import propose
from observability_assets.runs import investigate_incident
from observability_assets.simulation.scenario import scenario_for
from observability_assets.simulation.simulation import write_record, write_telemetry
from resources.config.clock import HOUR, iso
from resources.config.errors import InputError
from resources.telemetry import audit
from tests import building
from tests.alerts import fire
from tests.cards import card_of, incident_with, judge
from tests.commands import json_lines, run
from tests.knowledge import WORDS_ONLY, indexed, page, reindexed, search
from tests.model import QUESTION, blames, rows_in, with_settings
from tests.telemetry import at, investigated, land_file, prepare_for_ranking, select

FIX = "# Busy\nThe CPU is saturated.\n## Mitigation\n1. Cancel the slow query.\n2. Add a replica."
RUNBOOKS = {
    "db.md": page(FIX, service="db", category="cpu", status="verified"),
    "mail.md": page(FIX, service="mail", category="cpu"),
    "staging/db.md": page(FIX, service="db", category="cpu"),
    "later.md": page(FIX, service="db", category="cpu", known_at=at(60)),
}
LEARNT = """SELECT ?name ?reason ?verdict ?rule {
    [] incident:verdict ?verdict ; incident:alertRule ?rule ; corr:component/ops:name ?name ;
        incident:failureMode/rca:reason ?reason }"""


@pytest.mark.system
def test_the_second_time_a_fault_strikes_the_first_is_cited_with_its_fix(tenant, tmp_path):
    def strikes(scenario):
        for name, path in (write_telemetry(scenario, tmp_path) | write_record(scenario, tmp_path)).items():
            if name == "alerts":
                header, row = path.read_text().splitlines()
                path.write_text(f"{header},end_time\n{row},{iso(scenario.window.end)}\n")
            land_file(tenant, name, path)
        prepare_for_ranking(tenant)
        incident = [each for each in building.incidents(tenant) if each.origin == "alert"][-1].id
        investigate_incident(tenant, incident)
        return incident

    tenant, first = with_settings(tenant, WORDS_ONLY), scenario_for(1, before=at(0))
    earlier = strikes(first)
    card = stored_card(tenant, earlier)
    assert (card.component, card.reason, card.steps) == (first.fault.service, "cpu", [])
    notes = ["--worked", "Raise the CPU limit", "--disproved", "Restarting", "--known-at", iso(first.window.end + HOUR)]
    json_lines("card", "approve", "--tenant", "shop", "--incident", earlier, *notes)
    assert current_priors(tenant).incidents == 1

    later = strikes(replace(first, start=first.start + 5 * HOUR))
    card = stored_card(tenant, later)
    assert later != earlier
    assert [hit.source_id for hit in live.stored(tenant, later).similar] == [card.source] == [f"incident:{earlier}"]
    assert (card.steps, card.avoid, card.verified_in_production) == (["Raise the CPU limit"], ["Restarting"], True)
    (example,) = map(json.loads, run("memory", "export", "--tenant", "shop").stdout.splitlines())
    assert json.loads(example["messages"][-1]["content"])["component"] == first.fault.service


def test_a_card_takes_its_steps_from_the_one_source_that_fits(tenant):
    tenant, incident = incident_with(tenant, RUNBOOKS)
    card = card_of(tenant, incident)
    assert [hit.source_id for hit in live.stored(tenant, incident).similar] == ["db.md"]
    assert (card.component, card.reason, card.owner, card.verified_in_production) == ("db", "cpu", "data", True)
    assert card.steps == ["Cancel the slow query.", "Add a replica."]


def test_a_runbook_for_other_trouble_is_not_proposed(tenant):
    card = card_of(*incident_with(tenant, {"disk.md": page(FIX, service="db", category="disk")}))
    assert (card.steps, card.note) == ([], "nothing in the memory is known to fit")


def test_a_correction_feeds_the_graph_the_memory_the_exam_and_the_audit_until_it_is_taken_back(tenant):
    tenant, incident = incident_with(tenant, RUNBOOKS)
    card = card_of(tenant, incident)
    judge(tenant, card, "corrected", {"guesses": ["A cron job"]}, component="Mail", reason="disk", known_at=at(50))
    reindexed(tenant)
    assert select(tenant, LEARNT) == [("mail", "disk", "corrected", "DbSlow")]
    assert select(tenant, LEARNT, as_of=at(49)) == []
    assert [(case.name, case.faults[0].component) for case in confirmed_cases(tenant)] == [(incident, "mail")]
    assert audit.latest(tenant.home, 1, tenant="shop", action="card corrected")[0].detail["by"] == "on-call"
    by_rule = search(tenant, "rebuilding an index", alert_rule=["DbSlow"], service=["web"])
    assert (by_rule.widened["category"], by_rule.widened["service"]) == (["disk"], ["mail"])
    assert by_rule.hits[0].source_id == f"incident:{incident}"

    judge(tenant, card, "rejected")
    assert select(tenant, LEARNT) == [("mail", "disk", "corrected", "DbSlow")]
    for entry in ("v2", "v1"):
        on_demand.act(tenant, incident, ActionRequest("undo", "on-call", entry))
    reindexed(tenant)
    assert select(tenant, LEARNT) == index.documents_named(tenant, f"incident:{incident}") == []
    assert [each.action for each in reviews.given(tenant).values()] == ["corrected", "rejected"]
    assert card_of(tenant, incident).id == card.id


def test_a_rejected_runbook_is_proposed_again_only_if_no_other_fits(tenant):
    tenant, incident = incident_with(tenant, {"db.md": RUNBOOKS["db.md"]})
    judge(tenant, card_of(tenant, incident), "rejected")
    elsewhere = propose(tenant, live.stored(tenant, incident), None)
    assert (elsewhere.source, elsewhere.note) == ("db.md", f"these steps were rejected for the incident {incident}")
    indexed(tenant, {"db.md": RUNBOOKS["db.md"], "other.md": page(FIX + "!", service="db", category="cpu")})
    assert card_of(tenant, incident).source == "other.md"


def test_a_card_with_no_cause_and_no_steps_can_only_be_corrected(tenant):
    (incident,) = fire(tenant := with_settings(tenant, WORDS_ONLY), "DiskFull", "db", 10, 15)
    card = card_of(tenant, incident.id)
    for action in ("approved", "rejected"):
        with pytest.raises(InputError, match="no cause and no steps"):
            judge(tenant, card, action)
    assert judge(tenant, card, "corrected", component="db", reason="disk").lesson.component == "db"


def test_a_model_can_cite_only_what_was_retrieved(tenant, model):
    tenant, _ = incident_with(tenant, RUNBOOKS)
    model.plays(blames("db", evidence=["mail.md"]), blames("db", "cpu", "runbook"))
    answer = investigate_window(tenant, QUESTION)
    assert [row[3] for row in rows_in(model.requests[0]) if ".md" in row[3]] == ["runbook Busy (db.md:5-5)"]
    assert (answer.rejected, answer.narrative[-1].text) == ({"unseen_id": 1}, "See the runbook Busy (db.md:5-5).")


def test_a_damaged_index_is_a_gap_and_not_a_failure(tenant):
    tenant, incident = incident_with(tenant, RUNBOOKS)
    index.current(tenant).path(tenant, "postings").write_bytes(b"PAR1")
    answer = investigated(tenant, incident)
    assert (answer.likeliest, answer.coverage[-1].source, answer.coverage[-1].status) == ("db", "memory", "missing")
    reindexed(tenant)
    assert len(investigated(tenant, incident).similar) == 1
