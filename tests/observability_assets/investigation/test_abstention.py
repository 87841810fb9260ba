"""What a model may do where the ranker names no cause."""

import pytest

from observability_assets.exam.case import Case, Fault, set_cases
from observability_assets.exam.runner import run_exam
from observability_assets.feedback.standing import standing_of
from observability_assets.investigation import bundle, live
from observability_assets.investigation.inquiry import investigate_window
from observability_assets.ranking.window import rank_window
from observability_assets.reports.on_call.summary import summary_of
from observability_assets.reports.rendering import as_html, as_markdown
from observability_assets.reports.report import stored_report
from resources.llm.gateway import gateway_for
from tests import building
from tests.commands import run
from tests.knowledge import WORDS_ONLY, indexed, page
from tests.model import QUESTION, agent_of, blames, with_settings
from tests.telemetry import at, call, prepare_for_ranking, series

NOTHING = {"component": None}
COMPLAINT = {"chat": [{"time": at(32), "message": "db is slow for the reports"}]}
SHIPPED = [
    {"time": at(10), "kind": "commit", "summary": "Drop an index", "commit": "abc1234"},
    {"time": at(29), "kind": "deployment", "component": "db", "summary": "Deploy abc1234"},
]
ALERT = [{"time": at(32), "end_time": at(38), "name": "Slow", "component": "web"}]
EAGER = blames("db", "cpu", "chat", "commit")
LEAD = "A lead, too weak to name a cause: db has unusual CPU use. It is owned by data."


def harmless(tenant, highs=None, caller="web", **tables):
    """CPUs rise from 4 at minute 31, with room to spare, and calls are as quick as ever. Web also calls cache."""
    highs = highs or {"db": 12}
    metrics = [row for name, high in highs.items() for row in series(name, "cpu", [4] * 31 + [high] * 9)]
    calls = [("web", "cache"), *((caller, name) for name in highs)]
    spans = [each for n in range(80) for pair in calls for each in call(n / 2, *pair)]
    catalogue = [{"name": name, "kind": "service", "team": "data"} for name in highs]
    prepare_for_ranking(tenant, metrics=metrics, spans=spans, catalogue=catalogue, **tables)
    return rank_window(tenant, QUESTION)


def with_another_model(tenant, name):
    """Each has its own replies in the cache."""
    return with_settings(tenant, f"model.roles.answer = '{name}'")


def ask(tenant, **options):
    return investigate_window(tenant, QUESTION, **options)


def test_a_model_may_agree_that_there_is_no_cause(tenant, model):
    plain = harmless(tenant, {"db": 12, "mail": 12})
    model.plays(NOTHING)
    told = ask(tenant)
    assert (plain.verdict, told.method, told.rejected, len(model.requests)) == ("no_anomaly", "model", {}, 1)
    assert told.model_copy(update={"method": "deterministic", "narrative": []}) == plain
    assert [each.text for each in told.narrative] == ["The model found no cause in the evidence either."]
    schema = model.requests[0]["response_format"]["json_schema"]["schema"]
    assert {"type": "null"} in schema["properties"]["component"]["anyOf"]
    assert ask(tenant, specialists=True) == told


def test_a_model_none_of_whose_replies_pass_is_a_fallback(tenant, model):
    plain = harmless(tenant, **COMPLAINT)
    model.plays(blames("db", "chat"))
    for told in (ask(tenant), ask(tenant, specialists=True)):
        assert (told.verdict, told.method, told.causes) == ("no_anomaly", "fallback", plain.causes)


def test_an_eager_model_gives_only_a_lead(tenant, model):
    remarks = ["started a bulk export on exporter", "is search down?", "faint is slow for the reports"]
    remarks += ["no errors on billing", "we will take ledger down at noon", "the errors on gateway are fixed"]
    changes = [
        {**each, "commit": commit} if each["kind"] == "commit" else {**each, "component": name, "summary": commit}
        for name, commit in (("shipped", "abc1234"), ("recovered", "def5678"))
        for each in SHIPPED
    ]
    alerts = [{**ALERT[0], "component": "alerting"}, {**ALERT[0], "component": "recovered", "time": at(2)}]
    testimony = dict.fromkeys(["exporter", "search", "faint", "billing", "ledger", "gateway"], "chat")
    testimony |= {"alerting": "", "shipped": "commit", "recovered": "commit"}
    highs = {**dict.fromkeys(testimony, 12), "faint": 8}
    plain = harmless(
        tenant, highs, chat=[{"time": at(32), "message": m} for m in remarks], changes=changes, alerts=alerts
    )
    for name, word in testimony.items():
        model.plays(blames(name, *filter(None, ["cpu", word])))
        told = ask(with_another_model(tenant, name))
        assert (told.verdict, told.method, told.narrative[0].text) == ("no_anomaly", "model", LEAD.replace("db", name))
        assert len(told.hypotheses[0].evidence) == 1 + bool(word), name
        assert [(c.owner, c.probability) for c in told.causes] == [(c.owner, c.probability) for c in plain.causes]
        assert {key for each in (*told.narrative, *told.hypotheses) for key in each.evidence} <= told.evidence.keys()
        assert told.changes == plain.changes
    assert len(model.requests) == len(testimony)


@pytest.mark.parametrize(
    "record", [{**COMPLAINT, "highs": {"db": 12, "mail": 13}}, {"changes": SHIPPED, "alerts": ALERT}]
)
def test_a_signal_with_testimony_and_word_of_harm_names_the_cause(tenant, model, record):
    tenant = with_settings(tenant, WORDS_ONLY)
    assert harmless(tenant, **record).verdict == "no_anomaly"
    indexed(
        tenant,
        {
            "db.md": page(
                "# High cpu on db after a change\n\n## Fix\n\n- Stop the export",
                service="db",
                category=["cpu", "change"],
            )
        },
    )
    model.plays(EAGER)
    told = ask(tenant)
    assert (told.verdict, told.likeliest, told.changes) == ("cause_found", "db", [])
    assert [each.separate_fault for each in told.causes] == [True, False][: len(told.causes)]
    assert 0.5 < told.causes[0].probability <= sum(each.probability for each in told.causes) < 1
    assert "Its signals alone were too little to name it" in told.narrative[0].text
    assert [hit.source_id for hit in told.similar] == ["db.md"]


def test_one_specialists_claim_stands_although_the_others_find_nothing(tenant, model):
    harmless(tenant, **COMPLAINT)
    model.plays(lambda body: EAGER(body) if agent_of(body) == "chat" else NOTHING)
    told = ask(tenant, specialists=True)
    assert (told.likeliest, [each.proposed_by for each in told.hypotheses]) == ("db", ["chat"])


def test_the_exam_marks_a_lead_as_an_abstention_and_a_named_cause_as_an_answer(tenant, model):
    harmless(tenant, **COMPLAINT)
    set_cases(tenant, [Case(name="db", question=QUESTION, faults=[Fault(component="db")])])
    marks = []
    for number, step in enumerate([NOTHING, blames("db"), EAGER]):
        model.plays(step)
        tenant = with_another_model(tenant, f"number {number}")
        result = run_exam(tenant, gateway_for(tenant))
        arm = result.arms["ours with model"]
        marks.append((arm.abstentions.value, arm.ac_at_1.value, result.model_use["ours with model"].fallbacks.value))
    assert (marks, result.arms["ours"].abstentions.value) == ([(1, 0, 0), (1, 0, 0), (0, 1, 0)], 1)


def reported(tenant):
    """An incident needs no alarm. It has no cause only while its suspects are faint, or away from its alert."""
    (incident,) = building.incidents(tenant)
    for name in (
        "evidence_bundle",
        "investigation",
        "model_hypotheses_facts",
        "model_hypotheses_graph",
        "fix_card",
        "report",
    ):
        assert not building.materialize(tenant, name, incident.id).refusal
    return incident, stored_report(tenant, incident.id)


def test_an_incidents_lead_is_in_the_graph_and_is_told_as_a_lead_everywhere(tenant, model):
    harmless(tenant, {"db": 8}, "batch", alerts=ALERT, **COMPLAINT)
    model.plays(EAGER)
    incident, report = reported(tenant)
    standing = standing_of(tenant, incident)
    assert (live.stored(tenant, incident.id).method, report.answer.likeliest, report.card.component) == (
        "model",
        None,
        None,
    )
    assert "Hypothesis" in tenant.incident(incident.id).file("model_hypotheses_graph").read_text()
    assert LEAD in summary_of(tenant, incident, standing).facts
    assert LEAD in as_markdown("postmortem.md", report, incident, standing)
    section = as_html(report, incident, standing).split('<section id="lead">')[1].split("</section>")[0]
    assert all(text in section for text in (LEAD, "cpu 4 →", "db is slow for the reports"))
    printed = run("investigate", "--tenant", "shop", "--incident", incident.id).stdout
    assert all(text in printed for text in ("No cause was found", LEAD, "db is slow for the reports"))


def test_an_incidents_cause_that_testimony_names_has_its_card(tenant, model):
    harmless(tenant, {"db": 10}, "batch", alerts=ALERT, **COMPLAINT)
    model.plays(EAGER)
    incident, report = reported(tenant)
    assert bundle.stored(tenant, incident.id).answer.likeliest is None
    assert (report.card.component, report.card.owner, report.call_map.chain) == ("db", "data", ["db"])
    assert report.headline.startswith("The likeliest cause is db")
    assert "Its signals alone were too little" in as_html(report, incident, standing_of(tenant, incident))
