"""What a model may answer to a question, over a small made-up view."""

import json

import pytest

from observability_assets.investigation.evidence.view import MAX_OF_A_SOURCE, Item, View, note, numbered
from observability_assets.investigation.follow_up import answering
from observability_assets.investigation.follow_up.checking import Selection, check
from resources.llm.gateway import gateway_for
from resources.llm.messages import ModelFailure
from resources.llm.structured import Invalid
from tests.model import rows_in, with_settings
from tests.telemetry import at


def item(source, name, minute, text):
    key = f"gap-{text.split()[0]}" if source == "gaps" else text
    about = {"about": [name] if name else [], "is_signal": source == "metrics"}
    return Item(source=source, key=key, evidence=note(source, text, at(minute)), **about)


def view_of(*more):
    items = [
        item("metrics", "db", 32, "latency up"),
        item("metrics", "db", 31, "cpu up"),
        item("metrics", "web", 33, "errors up"),
        item("metrics", "web", 33, "queue up"),
        item("changes", "db", 29, "deployment: v2"),
        item("alerts", "printer", 30, "alert Jammed"),
        item("owners", "db", 30, "is owned by data"),
        item("gaps", "", 30, "changes partial: nobody looked in some hours"),
        *more,
    ]
    components = {"db": "db", "web": "web", "web-1": "web", "checkout": "checkout"}
    return View(
        start=at(30), end=at(34), symptom=None, suspects=[], components=components, reach={}, items=numbered(items)
    )


def told(view, answer, *texts, **more):
    """The lines of the answer, if the rows with those texts are cited."""
    cited = [each.id for text in texts for each in view.items if each.evidence.summary == text]
    found = check(Selection(answer=answer, evidence=cited, **more), view, {each.id: each for each in view.items})
    return [found.text, *(each.text for each in found.citations)]


def test_rows_are_told_in_their_own_words_and_in_order_of_time():
    assert told(view_of(), "rows", "is owned by data", "cpu up", "deployment: v2", "cpu up") == [
        "The evidence has this:",
        f"{at(29):%T} db: deployment: v2",
        f"{at(31):%T} db: cpu up",
        "db is owned by data",
    ]
    assert told(view_of(), "unknown", "cpu up") == ["The evidence does not say."]


def test_first_says_what_it_is_the_first_of_and_names_a_tie():
    assert told(view_of(), "first", "cpu up", "errors up") == [
        "The earliest signal in the evidence is this:",
        f"{at(31):%T} db: cpu up",
    ]
    assert told(view_of(), "first", "queue up") == [
        "The 2 earliest signals on web in the evidence began at the same time:",
        f"{at(33):%T} web: queue up",
        f"{at(33):%T} web: errors up",
    ]


def test_an_absence_is_told_with_what_was_not_seen():
    assert told(view_of(), "none", topic="changes", component="web-1") == [
        "The evidence has no change or commit on web, from 72 hours before the window to its end. "
        "But not everything was seen:",
        "changes partial: nobody looked in some hours",
    ]
    assert told(view_of(), "none", topic="owners", component="printer") == ["The evidence has no owner for printer."]


CHATTER = [item("chat", "db", 20, f"remark {n}") for n in range(MAX_OF_A_SOURCE)]


@pytest.mark.parametrize(
    ("answer", "texts", "more", "cause"),
    [
        ("rows", [], {}, "no_evidence"),
        ("rows", [f"remark {n}" for n in range(9)], {}, "malformed"),
        ("first", ["deployment: v2"], {}, "no_evidence"),
        ("first", ["latency up"], {}, "not_first"),
        ("none", [], {"topic": "changes", "component": "db"}, "not_absent"),
        ("none", [], {"topic": "chat", "component": "web"}, "not_absent"),
        ("none", [], {"topic": "changes", "component": "gremlin"}, "unknown_component"),
        ("none", [], {"topic": "gremlins", "component": "web"}, "malformed"),
    ],
)
def test_what_the_evidence_does_not_bear_out_is_rejected(answer, texts, more, cause):
    with pytest.raises(Invalid) as raised:
        told(view_of(*CHATTER), answer, *texts, **more)
    assert raised.value.cause == cause


def ask(tenant, question, view):
    return answering.answer(gateway_for(tenant).account("test"), view, question)


def citing(text):
    return lambda body: {"answer": "rows", "evidence": [row[0] for row in rows_in(body) if row[3] == text]}


def test_a_row_can_be_cited_only_once_a_tool_has_given_it(tenant, model):
    view = view_of(*CHATTER[:99], item("chat", "db", 20, "the needle"))
    model.plays({"answer": "rows", "evidence": [view.items[-1].id]})
    with pytest.raises(ModelFailure, match="was not given"):
        ask(tenant, "what was said?", view)
    assert "was not given" in model.requests[1]["messages"][-1]["content"]
    model.plays([("search_chat", {"words": "needle"})], citing("the needle"))
    assert [each.key for each in ask(tenant, "any needles?", view).citations] == ["the needle"]


def test_the_rows_on_a_component_that_is_named_need_no_tool(tenant, model):
    model.plays(citing("is owned by data"))
    assert [each.text for each in ask(tenant, "Who owns DB?", view_of(*CHATTER)).citations] == ["db is owned by data"]
    assert len(model.requests) == 1


def test_endless_tool_calls_end_after_three_rounds(tenant, model):
    model.plays(lambda body: [("search_chat", {"words": str(len(body["messages"]))})])
    with pytest.raises(ModelFailure):
        ask(tenant, "well?", view_of())
    assert ["tools" in body for body in model.requests] == [True, True, True, False, False]


def test_a_name_in_the_question_is_hidden_and_is_put_back_in_the_answer(tenant, model):
    def play(body):
        stand_in = body["messages"][1]["content"].split("change on ")[1].split("?")[0]
        if len(body["messages"]) == 2 and "tools" in body:
            return [("changes", {"component": stand_in})]
        return {"answer": "none", "topic": "changes", "component": stand_in}

    model.plays(play)
    found = ask(with_settings(tenant, "model.hide_names = true"), "did anything change on Checkout?", view_of())
    assert found.text.startswith("The evidence has no change or commit on checkout")
    assert model.requests[1]["messages"][-1]["content"] == "nothing found"
    assert "checkout" not in json.dumps(model.requests).lower()
