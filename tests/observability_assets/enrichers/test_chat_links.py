import json
import re

import pytest

from tests.building import refresh
from tests.model import with_settings
from tests.telemetry import at, land, select

LINKS = """SELECT ?text ?name ?rung ?category {
    [] slack:text ?text ; corr:component/ops:name ?name ; corr:linkedBy ?rung ; slack:category ?category }"""
CHAT = [
    (1, "a", "morning all"),
    (2, "a", "the thing that takes the money is broken"),
    (3, "a", "on it"),
    (4, "b", "something is slow"),
    (5, "b", "it is search"),
]


@pytest.fixture
def harvest(tenant):
    chat = [{"time": at(minute), "channel": "ops", "thread": thread, "message": text} for minute, thread, text in CHAT]
    land(tenant, chat=chat, catalogue=[{"name": name, "kind": "service"} for name in ("payments", "search")])

    def harvest():
        refresh(tenant, "chat_links")
        refresh(tenant, "chat_graph")

    return harvest


def picks_payments(body):
    name = re.search(r'(c\d+): "payments"', body["messages"][0]["content"])[1]
    return {"component": name, "category": "decision", "sentiment": "urgent"}


def test_a_model_links_only_what_was_left_open_and_by_nothing_said_later(tenant, model, harvest):
    model.plays(picks_payments)
    harvest()
    harvest()
    assert select(tenant, LINKS) == [
        ("it is search", "search", "catalogue", "discussion"),
        ("on it", "payments", "model", "discussion"),
        ("the thing that takes the money is broken", "payments", "model", "decision"),
    ]
    (asked,) = map(json.dumps, model.requests)
    assert [text for _, _, text in CHAT if text in asked] == [text for _, _, text in CHAT[:2]]


def test_the_linker_sees_stand_ins(tenant, model, harvest):
    tenant = with_settings(tenant, "model.hide_names = true")
    model.plays({"component": "c1", "category": "incident", "sentiment": "urgent"})
    refresh(tenant, "chat_links")
    (asked,) = map(json.dumps, model.requests)
    assert (asked.count("name-"), re.findall("payments|search", asked)) == (2, [])


@pytest.mark.parametrize(
    "reply",
    [
        {"component": "payments-v2", "category": "incident", "sentiment": "urgent"},
        {"component": "c1", "category": "gossip", "sentiment": "urgent"},
        {"component": "none", "category": "incident", "sentiment": "urgent"},
        (401, ""),
    ],
)
def test_anything_outside_the_lists_leaves_the_conversation_open(tenant, model, harvest, reply):
    model.plays(reply)
    harvest()
    assert model.requests
    assert [row[2] for row in select(tenant, LINKS)] == ["catalogue"]
