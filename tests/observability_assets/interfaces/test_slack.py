import json
import threading

import pytest

from observability_assets.feedback import confirmed, reviewing
from observability_assets.interfaces.web import incident_forms
from observability_assets.interfaces.web import slack as route
from observability_assets.remediation import reviews
from observability_assets.reports.on_call import threads
from tests import building
from tests import on_call as stand_ins
from tests.knowledge import WORDS_ONLY
from tests.model import busy_database, with_settings
from tests.on_call import Slack, buttons, from_slack, revise, running, slack_settings, words
from tests.servers import wait_for
from tests.telemetry import at
from tests.web import reported, served

SIGNED = ("X-Slack-Signature", "X-Slack-Request-Timestamp")


@pytest.fixture
def slack(tenant, monkeypatch):
    """With one thread. The shop has a token, which Slack does not know, and another tenant has another app."""
    # These tests must pass on a busy machine.
    monkeypatch.setattr(route, "REPLY_SECONDS", 100)
    monkeypatch.setattr(stand_ins, "TRIGGER_SECONDS", 100)
    monkeypatch.setenv("TOKEN", "a-token")
    monkeypatch.setenv("OTHER", "another-secret")
    with running(Slack(), monkeypatch) as service:
        service.learnt = []
        monkeypatch.setattr(incident_forms, "learn", service.learnt.append)
        others = slack_settings(service.url, "other", "OTHER") + slack_settings(service.url, "unset", "UNSET")
        own = '[tenants.shop]\ntoken_env = "TOKEN"\n' + slack_settings(service.url)
        service.others, service.tenant = others, with_settings(tenant, WORDS_ONLY + own)
        busy_database(service.tenant, alerts=[{"time": at(33), "name": "DbSlow", "component": "db"}])
        service.incident = building.incidents(service.tenant)[0].id
        reported(service.tenant, service.incident)
        building.materialize(service.tenant, threads.DATASET)
        yield service


@pytest.fixture
def client(slack):
    with served(slack.tenant.home) as opened:
        yield opened


def verdicts(slack):
    return [(each.action, each.by, each.lesson.component) for each in reviews.history(slack.tenant)]


def open_form(slack, client):
    assert from_slack(client, slack.press(slack.threads[0], "correct")).status_code == 200
    return slack.forms[-1]


def test_each_verdict_is_recorded_once_under_its_signed_name_and_the_thread_shows_it(slack, client):
    approval, again = (slack.press(slack.threads[0], "approve") for _ in range(2))
    assert [from_slack(client, each).status_code for each in (approval, approval, again)] == [200] * 3
    wait_for(lambda: slack.learnt)
    assert "The cause was db (CPU), says first (Slack UFIRST)." in words(slack.threads[0])
    assert "approve" not in buttons(slack.threads[0])

    typed = {"component": "<!channel> DNS", "reason": "network", "explanation": "The resolver\nwas down."}
    correction = slack.submission(open_form(slack, client), "second", **typed)
    replies = [from_slack(client, each) for each in (correction, correction, approval)]
    assert [(each.status_code, each.content) for each in replies] == [(200, b"")] * 3
    wait_for(lambda: len(slack.learnt) == 2)
    assert verdicts(slack) == [
        ("approved", "first (Slack UFIRST)", "db"),
        ("corrected", "second (Slack USECOND)", "<!channel> DNS"),
    ]
    assert slack.replies(slack.threads[0])[1:] == [
        "The cause was <!channel> DNS (network), says second (Slack USECOND). The resolver was down."
    ]
    assert json.loads(slack.tenant.file(confirmed.DATASET).read_text())[0]["component"] == "<!channel> DNS"


def test_only_a_fresh_signature_with_the_tenants_own_secret_is_admitted(slack, client):
    press, settings = slack.press(slack.threads[0], "approve"), slack.tenant.home.settings_file
    refused = [from_slack(client, press, **how) for how in ({"secret": "wrong"}, {"age": 310}, {"age": -310})]
    good = from_slack(client, {"type": "shortcut"}).request
    refused += [
        client.post("/slack", content=good.content + b"&more=1", headers={k: good.headers[k] for k in SIGNED}),
        client.post("/slack", data={"payload": json.dumps(press)}, headers={"Authorization": "Bearer a-token"}),
    ]
    settings.write_text(settings.read_text() + slack.others)
    refused.append(from_slack(client, press, "another-secret"))
    assert ([each.status_code for each in refused], verdicts(slack)) == ([401] * 6, [])
    assert from_slack(client, press, age=240).status_code == 200
    assert len(verdicts(slack)) == 1


def test_only_the_listed_judges_may_give_a_verdict(slack, client):
    form, settings = open_form(slack, client), slack.tenant.home.settings_file
    settings.write_text(settings.read_text() + 'judges = ["USECOND"]\n')
    for action in ("approve", "correct"):
        from_slack(client, slack.press(slack.threads[0], action))
    refused = from_slack(client, slack.submission(form, component="mail")).json()["errors"]["component"]
    wait_for(lambda: len(slack.private) == 2)
    assert all("UFIRST, is not among" in each for each in (refused, *map(words, slack.private)))
    from_slack(client, slack.press(slack.threads[0], "approve", "second"))
    assert (len(slack.forms), verdicts(slack)) == (1, [("approved", "second (Slack USECOND)", "db")])


def test_what_is_not_a_verdict_is_acknowledged_and_what_is_broken_is_named(slack, client):
    press = slack.press(slack.threads[0], "approve")
    link = {**press, "actions": [{"action_id": "link", "type": "button"}]}
    assert [from_slack(client, each).status_code for each in (link, {"type": "view_closed"})] == [200, 200]
    broken = from_slack(client, {**press, "user": {}})
    assert (broken.status_code, "user.id: Field required" in broken.text, verdicts(slack)) == (400, True, [])
    form = slack.press(slack.threads[0], "correct")
    assert [from_slack(client, form).status_code for _ in range(2)] == [200, 200]
    assert (len(slack.forms), slack.private) == (1, [])


def test_a_card_that_has_changed_is_not_approved_and_its_reader_is_told_why(slack, client):
    press, form = slack.press(slack.threads[0], "approve"), open_form(slack, client)
    revise(slack.tenant, slack.incident, "It is web.", component="web")
    from_slack(client, press)
    wait_for(lambda: "It is web." in words(slack.threads[0]))
    (told,) = slack.private
    assert (told["user"], "not recorded: the card has changed" in words(told), verdicts(slack)) == ("UFIRST", True, [])
    blank = from_slack(client, slack.submission(form, component="  ")).json()
    assert (blank["response_action"], "what was at fault" in blank["errors"]["component"]) == ("errors", True)
    from_slack(client, slack.submission(form, component="MAIL"))
    assert verdicts(slack) == [("corrected", "first (Slack UFIRST)", "mail")]


def test_a_button_or_form_from_before_a_colleagues_correction_does_not_replace_it(slack, client):
    press, form = slack.press(slack.threads[0], "approve"), open_form(slack, client)
    from_slack(client, slack.submission(form, "second", component="mail"))
    wait_for(lambda: slack.learnt)
    refused = from_slack(client, slack.submission(form, component="web")).json()["errors"]["component"]
    from_slack(client, press)
    wait_for(lambda: slack.private)
    assert all("is now: The cause was mail" in each for each in (refused, words(slack.private[0])))
    from_slack(client, slack.submission(open_form(slack, client), component="web"))
    assert [cause for _, _, cause in verdicts(slack)] == ["mail", "web"]


def test_a_verdict_is_not_acknowledged_until_it_is_stored(slack, client, monkeypatch):
    form, replied, real = open_form(slack, client), threading.Event(), reviewing.judge
    blank, mail = (slack.submission(form, component=each, explanation="A long story") for each in (" ", "mail"))
    with monkeypatch.context() as patch:
        patch.setattr(route, "REPLY_SECONDS", 0.05)
        patch.setattr(reviewing, "judge", lambda *given: replied.wait(100) and real(*given))
        pressed = from_slack(client, slack.press(slack.threads[0], "approve"))
        forms = [from_slack(client, each).json() for each in (blank, mail)]
        before = verdicts(slack)
        replied.set()
        wait_for(lambda: len(slack.learnt) == 2 and slack.private)
    assert (pressed.status_code, before) == (503, [])
    assert forms == [{"response_action": "errors", "errors": {"component": route.NOT_YET}}] * 2
    assert words(slack.private[0]).splitlines()[-1] == "A long story"
    assert (from_slack(client, mail).content, len(verdicts(slack))) == (b"", 2)


def test_a_form_that_is_edited_and_sent_again_is_another_verdict(slack, client):
    form = open_form(slack, client)
    for explanation in ("It was full.", "It was full.", "It was full of bounces."):
        from_slack(client, slack.submission(form, component="mail", explanation=explanation))
    assert [each.explanation for each in reviews.history(slack.tenant)] == ["It was full.", "It was full of bounces."]


def test_an_approval_that_fails_unexpectedly_is_not_acknowledged(slack, client, monkeypatch):
    monkeypatch.setattr(reviewing, "judge", lambda *given: 1 / 0)
    assert from_slack(client, slack.press(slack.threads[0], "approve")).status_code == 500
