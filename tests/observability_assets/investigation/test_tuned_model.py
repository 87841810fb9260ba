"""Which model is asked, and what a second try is held to."""

from dataclasses import replace

import pytest

from observability_assets.investigation.agents.agent import Agent
from observability_assets.investigation.evidence.briefing import brief
from observability_assets.investigation.inquiry import investigate_window
from observability_assets.learning import versions
from observability_assets.learning.trial import trial
from observability_assets.tuning.example import example_of
from resources.config.errors import InputError
from resources.llm.gateway import gateway_for
from tests.commands import run
from tests.model import QUESTION, blames, busy_database, ids, with_settings
from tests.telemetry import at

VERSION = "3fa91c02b7d4"
TUNED = f'[tenants.shop]\ntuned_model = "{VERSION}"'
CHAT = [{"time": at(33), "message": "db is rebuilding an index"}]


def choices(body):
    fields = body["response_format"]["json_schema"]["schema"]["properties"]
    return fields["component"]["enum"], set(fields["evidence"]["items"]["enum"])


def test_only_its_own_tenant_asks_a_tuned_model_and_only_until_it_is_undone(tenant, lake, model):
    busy_database(tenant)
    busy_database(other := lake.tenant_to_fill("other"))
    tenant = with_settings(tenant, TUNED)
    model.plays(blames("db"))
    investigate_window(tenant, QUESTION)
    investigate_window(replace(other, home=tenant.home), QUESTION)
    version = versions.Version(id=VERSION, cases=[], trial=trial("", [], []))
    versions.record(tenant, "tuned_model", version, is_undone=True)
    investigate_window(tenant, QUESTION)
    assert [body["model"] for body in model.requests] == [f"shop-{VERSION}", "scripted", "scripted"]


def test_a_tuned_model_that_is_made_the_default_is_still_kept_from_other_tenants(tenant, lake, model, monkeypatch):
    busy_database(tenant)
    busy_database(other := lake.tenant_to_fill("other"))
    monkeypatch.setenv("LLM_MODEL", f"shop-{VERSION}")
    model.plays(blames("db"))
    assert (investigate_window(other, QUESTION).fallback.cause, model.requests) == ("misconfigured", [])
    assert investigate_window(tenant, QUESTION).method == "model"


@pytest.mark.parametrize(("role", "ranker_abstained"), [("specialist", False), ("answer", True)])
def test_a_prompt_that_it_was_not_tuned_on_goes_to_the_usual_model(tenant, model, role, ranker_abstained):
    busy_database(tenant)
    view, account = example_of(tenant, QUESTION, "db", None).view, gateway_for(with_settings(tenant, TUNED)).account("")
    model.plays(blames("db"))
    agent = Agent(account, view, role, "metrics", ranker_abstained=ranker_abstained)
    agent.give(brief(view))
    assert (agent.answer().component, model.requests[0]["model"]) == ("db", "scripted")


def test_doctor_asks_the_tuned_model_too(tenant, model):
    busy_database(tenant)
    with_settings(tenant, TUNED)
    model.plays("ok")
    assert f"shop-{VERSION}" in run("doctor").stdout
    assert {body["model"] for body in model.requests} == {"scripted", f"shop-{VERSION}"}


def test_the_setting_cannot_name_another_tenants_model(tenant, model):
    with pytest.raises(InputError, match="tuned_model: it must be the version that"):
        gateway_for(with_settings(tenant, TUNED.replace(VERSION, f"other-{VERSION}")))


@pytest.mark.parametrize("cites_chat", [False, True])
def test_a_second_try_is_held_to_the_named_components_rows_and_to_no_new_testimony(tenant, model, cites_chat):
    busy_database(tenant, rival=130, chat=CHAT)

    def muddled(body):
        cited = ids(body, "mail", "cpu") + (ids(body, "db", "rebuilding") if cites_chat else [])
        return blames("db", evidence=cited)(body)

    model.plays(muddled, blames("db"))
    told = investigate_window(with_settings(tenant, '[model]\nspecialists = "never"'), QUESTION)
    first, second = model.requests
    assert (told.method, sum(told.rejected.values()), set(choices(first)[0])) == ("model", 1, {"db", "mail", "web"})
    (chat,) = ids(first, "db", "rebuilding")
    assert choices(second) == (["db"], set(ids(first, "db", "")) - (set() if cites_chat else {chat}))


@pytest.mark.parametrize("reply", ["no idea", blames("printer")])
def test_a_reply_that_names_no_suspect_narrows_nothing(tenant, model, reply):
    busy_database(tenant)
    model.plays(reply, blames("db"))
    assert investigate_window(tenant, QUESTION).method == "model"
    assert choices(model.requests[0]) == choices(model.requests[1])
