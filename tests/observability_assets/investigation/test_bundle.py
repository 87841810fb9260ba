import dagster as dg
import pytest

from observability_assets.definitions import defs
from observability_assets.feedback.listing import listed
from observability_assets.incidents import register
from observability_assets.investigation import bundle, hypotheses, live
from observability_assets.investigation.evidence import gathering
from observability_assets.investigation.evidence.briefing import BUNDLE_TOKENS, brief, heading, lines
from observability_assets.ranking.window import answer_from, examine
from resources.llm.messages import tokens_in
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import INVESTIGATION_JOB
from resources.telemetry.story import story_of
from tests import building
from tests.model import QUESTION, blames, busy_database
from tests.telemetry import at, land, prepare_for_ranking, select, series, span

PROPOSED = """SELECT ?by ?name ?said {
    [] rca:proposedBy ?by ; rca:suspect/ops:name ?name ; rca:evidence/corr:family "cpu" ;
        rca:cites/slack:text ?said }"""


def view_of(tenant):
    found = examine(tenant, QUESTION)
    return gathering.gather(tenant, QUESTION, found, answer_from(tenant, QUESTION, found))


def trace(name, minute, way, failed=False, ms=10):
    status = "error" if failed else "ok"
    return [
        span(minute, service, str(n), ms + 5 - n, str(n - 1) if n else None, name, f"{service} work", status=status)
        for n, service in enumerate(way.split())
    ]


@pytest.fixture
def incident(tenant):
    alerts = [{"time": at(33), "end_time": at(38), "name": "Slow", "component": "web"}]
    busy_database(tenant, alerts=alerts, chat=[{"time": at(33), "message": "db is rebuilding an index"}])
    (found,) = building.incidents(tenant)
    return found.id


def run(tenant, incident, **options):
    with open_instance(tenant.home) as instance:
        instance.add_dynamic_partitions("incidents", [key := f"shop:{incident}"])
        return defs.resolve_job_def(INVESTIGATION_JOB).execute_in_process(
            instance=instance, partition_key=key, **options
        )


def warnings_of(result):
    return {(each.check_name, each.severity.value) for each in result.get_asset_check_evaluations() if not each.passed}


def test_five_thousand_traces_condense_to_three_paths_within_a_small_bundle(tenant):
    # The ads always fail, so they tell nothing, and four kinds of trouble are new.
    kinds = [("web cart db", 900), ("api cart db", 100), ("web pay", 300), ("web mail", 9), ("web ads", 1500)]
    now = [(way, True, 10) for way, count in kinds for _ in range(count)]
    now += [("web search", False, 900)] * 200 + [("web cart db", False, 10)] * 1991
    before = [(way, way == "web ads", 10) for way in [*dict(kinds), "web search"] for _ in range(100)]
    spans = [each for n, kind in enumerate(now) for each in trace(f"n{n}", 30 + n / 1500, *kind)]
    spans += [each for n, kind in enumerate(before) for each in trace(f"b{n}", n % 29, *kind)]
    spans += trace("later", 35, "web pay", failed=True)
    chat = [{"time": at(20 + n / 50), "message": f"db {n} " + "words " * 90} for n in range(500)]
    prepare_for_ranking(tenant, spans=spans, chat=chat)
    view = view_of(tenant)
    shown = brief(view)
    assert len(now) == 5000
    assert {item.evidence.summary for item in shown if item.evidence.detector == "failing_path"} == {
        "1,000 traces fail first in db work, where 0 would be usual; most come by web → cart → db",
        "300 traces fail first in pay work, where 0 would be usual; most come by web → pay",
        "200 traces are slow first in search work, where 0 would be usual; most come by web → search",
    }
    assert {"traces", "chat", "gaps", "neighbours"} <= {item.source for item in shown}
    assert 0.9 * BUNDLE_TOKENS < tokens_in(heading(view) + lines(view, shown)) <= BUNDLE_TOKENS
    assert len({item.id for item in view.items}) == len(view.items)


def test_a_span_that_is_its_own_ancestor_ends_its_path(tenant):
    ring = [("a", "b", "ok"), ("b", "a", "ok"), ("c", "a", "error")]
    spans = [span(31, name, name, 5, up, str(n), status=status) for n in range(3) for name, up, status in ring]
    prepare_for_ranking(tenant, spans=spans)
    assert [item.about for item in view_of(tenant).items if item.evidence.detector == "failing_path"] == [["c"]]


def test_a_part_that_cannot_be_read_becomes_a_gap(tenant, monkeypatch):
    busy_database(tenant)
    monkeypatch.setattr(gathering, "failing_paths", lambda *_: (1 / n for n in [0]))
    assert "failing paths missing: could not be read" in [each.evidence.summary for each in view_of(tenant).of("gaps")]


def test_a_bundle_is_built_once_for_its_data_and_never_again_on_a_retry(tenant, incident, monkeypatch):
    def view(**run):
        building.materialize(tenant, bundle.DATASET, incident, **run)
        return bundle.stored(tenant, incident).view

    first = view(id="one")
    with monkeypatch.context() as patch:
        patch.delattr(bundle, "examine_with_experience")
        assert view(id="two") == first
    land(tenant, metrics=series("late", "cpu", [4] * 31 + [99] * 5))
    assert view(id="one", is_retry=True) == first
    assert "late" in view(id="three").components


def test_a_run_stores_the_rankers_answer_first_and_loads_what_was_verified(tenant, incident, model):
    meanwhile = []

    def answer(body):
        (shown,) = listed(tenant, register.stored(tenant))
        meanwhile.append((shown.likeliest_cause, bundle.stored(tenant, incident).answer.method))
        return blames("db", "cpu", "rebuilding")(body)

    model.plays(answer)
    assert warnings_of(run(tenant, incident)) == set()
    assert (meanwhile, live.stored(tenant, incident).method) == ([("db", "deterministic")], "model")
    run(tenant, incident)
    assert select(tenant, PROPOSED) == [("one prompt", "db", "db is rebuilding an index")]
    assert select(tenant, PROPOSED, as_of=at(33)) == []
    assert len(model.requests) == 1
    story = story_of(tenant.home, incident)
    assert story.trace_id == live.stored(tenant, incident).trace_id == model.headers[0]["traceparent"][3:35]
    assert [(step.depth, step.name) for step in story.steps if step.layer == "span"][:5] == [
        (0, "open incident"),
        (1, "run investigate"),
        (2, "asset evidence_bundle"),
        (2, "asset investigation"),
        (3, "chat scripted"),
    ]


def test_a_rerun_without_hypotheses_takes_the_old_ones_out_of_the_graph(tenant, incident, model, monkeypatch):
    model.plays(blames("db", "cpu", "rebuilding"))
    run(tenant, incident)
    assert select(tenant, PROPOSED)
    monkeypatch.delenv("LLM_BASE_URL")
    run(tenant, incident)
    assert select(tenant, PROPOSED) == []


def test_hypotheses_that_the_gate_refuses_are_neither_loaded_nor_shown(tenant, incident, model, monkeypatch):
    monkeypatch.setattr(hypotheses, "decimal", lambda chance: "likely")
    model.plays(blames("db", "cpu", "rebuilding"))
    run(tenant, incident)
    answer = live.stored(tenant, incident)
    assert (answer.fallback.cause, answer.hypotheses, select(tenant, PROPOSED)) == ("gate", [], [])


def test_large_requests_and_fallbacks_warn_and_do_not_fail_the_run(tenant, incident, model):
    model.prompt_tokens = 2981
    model.plays("no idea")
    assert warnings_of(run(tenant, incident)) == {("tokens_a_request", "WARN"), ("fallback_rate", "WARN")}


def test_the_investigation_can_be_materialized_alone(tenant, incident):
    run(tenant, incident, asset_selection=[dg.AssetKey("investigation")])
    assert live.stored(tenant, incident).likeliest == "db"


def test_a_run_survives_the_loss_of_every_record_of_itself(tenant, model):
    for name in ("state.db", "logs"):
        (tenant.home.path / name).write_text("not what it should be" * 99)
    busy_database(tenant, alerts=[{"time": at(33), "end_time": at(38), "name": "Slow", "component": "web"}])
    (found,) = building.incidents(tenant)
    assert run(tenant, found.id).success
    answer = live.stored(tenant, found.id)
    assert (answer.likeliest, answer.fallback.cause, model.requests) == ("db", "no_ledger", [])
