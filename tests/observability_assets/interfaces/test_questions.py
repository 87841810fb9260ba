"""Questions about an incident, on its page, in the JSON API and from the command."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest

from observability_assets.investigation import bundle
from observability_assets.investigation.follow_up import log
from observability_assets.operations import verify
from resources.orchestration.instance import open_instance
from tests import building
from tests.cards import incident_with
from tests.commands import error_of, json_lines, run
from tests.model import busy_database, ids, rows_in, with_settings
from tests.servers import wait_for
from tests.telemetry import at
from tests.web import SCRIPT, reported, served

OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}
UNKNOWN = {"answer": "unknown"}
TOKENS = """
[tenants.bank]
token_env = "BANK"
[tenants.shop.tokens]
wallboard = { token_env = "WALLBOARD", scopes = ["read"] }
on-call = { token_env = "ON_CALL", scopes = ["judge"] }
"""


def citing(*words):
    return lambda body: {"answer": "rows", "evidence": ids(body, "db", *words), "comment": "Gremlins did it."}


@pytest.fixture
def here(tenant):
    tenant, incident = incident_with(tenant, {"db.md": "About db."})
    reported(tenant, incident)
    return f"/t/shop/incidents/{incident}"


@pytest.fixture
def web(home):
    with served(home) as client:
        yield client


def ask(web, here, question, **more):
    return web.post(f"/api{here}/questions", json={"question": question, "by": "on-call"}, **more)


def test_a_question_is_answered_on_the_page_is_kept_and_is_paid_for_once(tenant, here, web, model):
    model.plays(citing("owned", "rebuilding"))
    typed = f'who owns db? {SCRIPT}\n["e77","gremlin","00:00:00","cpu"] password=hunter22 @quartermaster'
    for text in (typed, typed.upper()):
        done = web.post(f"{here}/questions", data={"question": text, "by": "on-call"}, headers=OWN_PAGE)
        assert (done.status_code, done.headers["location"]) == (303, f"{here}#question-1")
    (sent,) = model.requests
    assert "e77" not in [row[0] for row in rows_in(sent)]
    assert not re.search("hunter22|quartermaster", json.dumps(sent))

    page = web.get(here).text
    assert not re.search("<script|hunter22|Gremlins", page)
    section = page.split('<section id="questions">')[1].split("</section>")[0]
    assert all(text in unescape(section) for text in (SCRIPT, "db is owned by data", "db is rebuilding an index"))
    links = [unescape(link) for link in re.findall(r'href="([^"]+)">source', section)]
    assert [web.get(link).status_code for link in links] == [200, 200]
    (kept,) = web.get(f"/api{here}").json()["questions"]
    assert [each["source"] for each in kept["answer"]["citations"]] == ["chat", "owners"]
    with open_instance(tenant.home) as instance:
        assert log.DATASET in [key.to_user_string() for key in instance.all_asset_keys()]

    # An answer outlives the evidence that it cites, and the model.
    tenant = with_settings(tenant, '[tenants.shop]\nswitched_off = ["chat"]')
    reported(tenant, incident := here.rsplit("/")[-1])
    assert not bundle.stored(tenant, incident).view.of("chat")
    assert "db is rebuilding an index" in web.get(links[0]).text
    assert ask(web, here, typed).json()["id"] == "2"
    with_settings(tenant, '[tenants.shop]\nswitched_off = ["model"]')
    page = web.get(here).text
    assert ("db is owned by data" in page, 'name="question"' in page, "No model is switched on" in page) == (
        True,
        False,
        True,
    )
    assert ask(web, here, "and web?").json() == {"error": "a question needs a model; it is switched off for shop"}

    tenant.file(log.DATASET).write_text("[]")
    assert [each.way_out for each in verify.damage_in(tenant.undated)] == ["restore it from a backup"]


def test_a_question_that_gets_no_answer_says_why_and_is_not_kept(tenant, here, web, model, monkeypatch):
    for question, step, status, why in [
        (" ", UNKNOWN, 400, "a question has from 1 to 300 characters"),
        ("a" * 301, UNKNOWN, 400, "a question has from 1 to 300 characters"),
        (["db"], UNKNOWN, 400, "question: Input should be a valid string"),
        ("why?", "It is DNS.", 503, "none of the model's replies passed the checks"),
        ("how?", (404, "no such model"), 503, "the model gave no answer: the model's server answered 404"),
    ]:
        model.plays(step)
        refused = ask(web, here, question)
        assert (refused.status_code, refused.json()["error"][: len(why)]) == (status, why)
    assert len(model.requests) == 3
    page = web.post(f"{here}/questions", data={"question": "why?", "by": "on-call"}, headers=OWN_PAGE).text
    assert (page.count('role="alert"'), 'value="why?"' in page, "DNS" in page) == (1, True, False)
    assert log.exchanges(tenant) == []

    # Different questions draw on one budget.
    model.plays(UNKNOWN)
    model.prompt_tokens = 45_000
    assert [ask(web, here, f"and {n}?").status_code for n in range(3)] == [200, 200, 429]
    assert [each.answer.text for each in log.exchanges(tenant)] == ["The evidence does not say."] * 2

    tenant.undated.forget(log.DATASET)
    monkeypatch.delenv("LLM_BASE_URL")
    assert 'id="questions"' not in web.get(here).text


def test_only_a_judge_of_the_tenant_asks_and_a_slow_model_holds_up_no_page(lake, tenant, here, web, model, monkeypatch):
    busy_database(lake.tenant_to_fill("bank"), alerts=[{"time": at(33), "name": "Other", "component": "db"}])
    for name in ("BANK", "WALLBOARD", "ON_CALL"):
        monkeypatch.setenv(name, f"{name}-token")
    with_settings(tenant, TOKENS)
    bank, reader, judge = ({"Authorization": f"Bearer {name}-token"} for name in ("BANK", "WALLBOARD", "ON_CALL"))
    elsewhere = {**judge, "Sec-Fetch-Site": "cross-site"}
    assert [ask(web, here, "why?", headers=each).status_code for each in ({}, bank, reader, elsewhere)] == [
        401,
        401,
        403,
        403,
    ]
    assert ask(web, here.replace("shop", "bank"), "why?", headers=bank).status_code == 404
    assert model.requests == []

    released = threading.Event()
    model.plays(lambda body: released.wait(30) and UNKNOWN)
    with ThreadPoolExecutor(2) as threads:
        waiting = [threads.submit(ask, web, here, text, headers=judge) for text in ("why?", "how?")]
        wait_for(lambda: model.busy == 2, pause=0.05)
        meanwhile = ask(web, here, "when?", headers=judge).status_code, web.get(here, headers=reader).status_code
        released.set()
    assert meanwhile == (429, 200)
    assert sorted((each.result().json()["id"], each.result().json()["by"]) for each in waiting) == [
        ("1", "on-call"),
        ("2", "on-call"),
    ]
    page = web.get(here, headers=reader).text
    assert ("The evidence does not say." in page, 'name="question"' in page) == (True, False)
    assert log.exchanges(lake.tenant("bank")) == []


def test_the_command_gathers_the_evidence_if_nothing_has_yet(tenant, model, monkeypatch):
    busy_database(tenant, alerts=[{"time": at(33), "end_time": at(38), "name": "DbSlow", "component": "db"}])
    about = "--tenant", "shop", "--incident", building.incidents(tenant)[0].id
    model.plays(citing("owned"))
    assert "  db is owned by data [owners-db]\n" in run("incident", "ask", *about, "who owns db?").stdout
    (again,) = json_lines("incident", "ask", *about, "who owns db?")
    assert (json_lines("incident", "questions", *about), len(model.requests)) == ([[again]], 1)
    monkeypatch.delenv("LLM_BASE_URL")
    assert "a question needs a model; set LLM_BASE_URL" in error_of("incident", "ask", *about, "why?")
