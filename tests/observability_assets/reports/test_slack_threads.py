from datetime import timedelta

import dagster as dg
import pytest

from observability_assets import on_demand
from observability_assets.definitions import defs
from observability_assets.feedback.acting import ActionRequest
from observability_assets.registry import GRAPH
from observability_assets.remediation.card import stored_card
from observability_assets.reports import notifying
from observability_assets.reports.on_call import threads
from resources.config.errors import InputError
from resources.lake.tenant import Tenant
from resources.orchestration import partitions
from resources.orchestration.instance import open_instance
from sensors import on_call as sensor
from tests import building
from tests.cards import judge
from tests.knowledge import WORDS_ONLY
from tests.model import busy_database, with_settings
from tests.on_call import CHANNEL, Slack, buttons, revise, running, slack_settings, texts_in, words
from tests.telemetry import at, land
from tests.web import NAME, SCRIPT, failing_database, reported

WEB = '[web]\nurl = "https://ontoscope.example.org"\n'


@pytest.fixture
def slack(monkeypatch):
    with running(Slack(), monkeypatch) as service:
        yield service


def investigated(tenant, slack, *more_alerts):
    """Returns the tenant, and its incidents' ids."""
    tenant = with_settings(tenant, WORDS_ONLY + WEB + slack_settings(slack.url))
    busy_database(tenant, alerts=[{"time": at(33), "name": "DbSlow", "component": "db"}, *more_alerts])
    ids = [each.id for each in building.incidents(tenant)]
    for each in ids:
        reported(tenant, each)
    return tenant, *ids


def update(tenant):
    building.materialize(tenant, threads.DATASET)
    assert threads.due(tenant) == []


def act(tenant, incident, action, text=""):
    return on_demand.act(tenant, incident, ActionRequest(action, "on-call", text))


def test_one_message_follows_the_incident_and_only_a_turn_of_events_is_a_reply(tenant, slack):
    tenant, incident = investigated(tenant, slack)
    update(tenant)
    update(tenant)
    assert slack.calls == ["chat.postMessage"]
    (first,) = slack.threads
    assert f"Incident {incident} in shop · Open\nThe likeliest cause is db" in words(first)
    assert buttons(first)["link"]["url"] == f"https://ontoscope.example.org/t/shop/incidents/{incident}"

    revise(tenant, incident, probability=0.42)
    act(tenant, incident, "assign", "the data team")
    update(tenant)
    assert "Chance: 42% · Owner: data · Assigned to: the data team" in words(slack.threads[0])
    revise(tenant, incident, "The likeliest cause is web.", component="web")
    update(tenant)
    judge(tenant, stored_card(tenant, incident), "corrected", component="the CDN", reason="network")
    update(tenant)
    assert [each for each in ("likeliest", "Chance", "Owner", "Approve") if each in words(slack.threads[0])] == []
    revise(tenant, incident, "The likeliest cause is mail.", component="mail")
    act(tenant, incident, "close")
    update(tenant)
    act(tenant, incident, "undo", "v1")
    update(tenant)
    assert (len(slack.threads), "· Closed, still firing" in words(slack.threads[0])) == (1, True)
    assert slack.replies(first) == [
        "The answer has changed. The likeliest cause is web.",
        "The cause was the CDN (network), says on-call.",
        "The incident is closed, still firing.",
        "The answer has changed. The likeliest cause is mail.",
    ]


def test_the_message_has_the_owner_and_the_steps_of_the_incidents_page(tenant, slack):
    tenant, incident = investigated(tenant, slack)

    def lines():
        update(tenant)
        return set(words(slack.threads[0]).splitlines())

    assert "General advice: Check its CPU limit and throttling, and add replicas if it is saturated." in lines()
    revise(tenant, incident, component="web", owner="shopfront", steps=["Restart it."], avoid=["Adding replicas."])
    card = stored_card(tenant, incident)
    judge(tenant, card, "corrected", explanation="Right, and it was the nightly job.")
    assert {"Owner: shopfront", "1. Restart it.", "Did not work before: Adding replicas."} <= lines()
    judge(tenant, card, "corrected", {"worked": ["Stop the job."]}, component="db")
    assert ({"Owner: data", "It worked: Stop the job."} <= lines(), "1. Restart it." in lines()) == (True, False)


def test_users_text_is_never_markup_and_never_over_a_limit(tenant, slack):
    tenant, incident = failing_database(tenant, slack_settings(slack.url))
    reported(tenant, incident)
    update(tenant)
    assert all(each in words(slack.threads[0]) for each in ("Owner: <!channel>", NAME, f"1. Restart {SCRIPT}"))
    loud = "<!here> @channel <http://a.example|b> :fire: " * 200
    revise(tenant, incident, loud, component="web", evidence=[loud] * 9, steps=[loud], owner=loud)
    update(tenant)
    assert len(slack.messages) == 2
    for message in slack.messages.values():
        assert {(each["type"], each["emoji"]) for each in texts_in(message["blocks"])} == {("plain_text", False)}
        assert (message["parse"], [each for each in ("<", "@c", "://") if each in message["text"]]) == ("none", [])
    assert list(buttons(slack.threads[0])) == ["correct"], "steps that are cut short cannot be approved"


def test_merged_incidents_go_on_in_one_thread_and_get_their_own_back_when_it_is_undone(tenant, slack):
    tenant, one, other = investigated(tenant, slack, {"time": at(36), "name": "Jam", "component": "printer"})
    update(tenant)
    merge = act(tenant, one, "merge", other)
    update(tenant)
    kept, left = slack.threads
    assert (f"Incident {one} " in words(kept), "approve" in buttons(kept)) == (True, True)
    assert list(buttons(left)) == ["link"]
    assert buttons(left)["link"]["url"].endswith(f"/{CHANNEL}/p{kept['ts'].replace('.', '')}")
    assert [f"goes on as {one}" in each for each in slack.replies(left)] == [True]
    assert ["now goes on here" in each for each in slack.replies(kept)] == [True]

    act(tenant, one, "undo", merge.id)
    update(tenant)
    assert sorted(words(each).split()[1] for each in slack.threads) == sorted([one, other])
    assert slack.replies(left)[1:] == ["This is an incident of its own again."]


def test_a_merged_incident_loses_its_buttons_although_the_other_message_was_deleted(tenant, slack):
    tenant, *_ = investigated(tenant, slack, {"time": at(36), "name": "Jam", "component": "printer"})
    update(tenant)
    older, newer = slack.threads
    del slack.messages[older["ts"]]
    act(tenant, words(older).split()[1], "merge", words(newer).split()[1])
    update(tenant)
    assert ("This was merged" in words(left := slack.messages[newer["ts"]]), "correct" in buttons(left)) == (
        True,
        False,
    )


def test_an_incident_takes_over_the_thread_of_one_that_it_absorbs(tenant, slack):
    tenant, first = investigated(tenant, slack)
    update(tenant)
    land(tenant, alerts=[{"time": at(20), "name": "Jam", "component": "printer"}])
    building.refresh(tenant, "alerts")
    (late,) = {each.id for each in building.incidents(tenant)} - {first}
    act(tenant, late, "merge", first)
    reported(tenant, late)
    update(tenant)
    assert [words(each).split()[1] for each in slack.threads] == [late]


def test_a_thread_says_when_its_incident_is_withdrawn(tenant, slack):
    tenant, incident = investigated(tenant, slack)
    update(tenant)
    quiet = f"[[tenants.shop.maintenance]]\nstart = {at(0).isoformat()}\nend = {at(9000).isoformat()}\n"
    tenant = with_settings(tenant, tenant.home.settings_file.read_text() + quiet)
    assert building.incidents(tenant) == []
    update(tenant)
    assert (words(slack.threads[0]).split(",")[0], buttons(slack.threads[0])) == (
        f"{incident} is no longer an incident",
        {},
    )


@pytest.mark.parametrize(("fault", "may_read", "count"), [("lost", True, 1), (503, True, 1), ("lost", False, 2)])
def test_a_post_in_doubt_is_looked_for_before_it_is_sent_again(tenant, slack, fault, may_read, count):
    tenant, _ = investigated(tenant, slack)
    slack.faults["chat.postMessage"], slack.may_read = [fault], may_read
    with pytest.raises(InputError, match="Slack answered HTTP 50"):
        update(tenant)
    slack.chat_postmessage({"channel": CHANNEL, "text": "somebody else's message"})
    update(tenant)
    assert sum("blocks" in each for each in slack.messages.values()) == count


def test_slack_gets_the_pause_that_it_asks_for_and_a_failure_repeats_nothing(tenant, slack):
    tenant, incident = investigated(tenant, slack)
    slack.faults["chat.postMessage"], slack.pause = [429], 1
    update(tenant)
    assert slack.calls == ["chat.postMessage"] * 2
    revise(tenant, incident, "It is web.", component="web")
    slack.calls, slack.faults = [], {"chat.update": [503], "chat.postMessage": [500]}
    with pytest.raises(InputError, match="HTTP 500"):
        update(tenant)
    update(tenant)
    assert slack.calls == ["chat.update"] * 2 + ["chat.postMessage"] * 2
    assert len(slack.replies(slack.threads[0])) == 1


def test_no_more_is_posted_once_slack_says_that_it_is_too_much(tenant, slack):
    tenant, *_ = investigated(tenant, slack, {"time": at(36), "name": "Jam", "component": "printer"})
    slack.chat_postmessage = lambda given: "rate_limited"
    with pytest.raises(InputError, match="rate_limited"):
        update(tenant)
    assert slack.calls == ["chat.postMessage"]


def test_a_refusal_names_its_way_out_and_a_deleted_message_comes_back_with_the_next_change(tenant, slack):
    tenant, incident = investigated(tenant, slack)
    slack.channels = set()
    with pytest.raises(InputError, match="not_in_channel; invite the app to the channel"):
        update(tenant)
    slack.channels = {CHANNEL}
    update(tenant)
    slack.messages.clear()
    revise(tenant, incident, "It is web.", component="web")
    update(tenant)
    assert ["It is web." in words(each) for each in slack.messages.values()] == [True]


def test_history_starts_no_thread_and_a_thread_outlasts_that_time(tenant, slack, monkeypatch):
    tenant, incident = investigated(tenant, slack)
    with monkeypatch.context() as patch:
        patch.setattr(notifying, "HISTORY", timedelta(hours=3))
        update(tenant)
    assert slack.calls == []
    update(tenant)
    monkeypatch.setattr(notifying, "HISTORY", timedelta(hours=3))
    judge(tenant, stored_card(tenant, incident))
    update(tenant)
    assert slack.replies(slack.threads[0]) == ["The cause was db (CPU), says on-call."]


def test_it_reads_only_what_it_declares(tenant, slack, monkeypatch):
    tenant, _ = investigated(tenant, slack)
    read, real = set(), Tenant._open
    monkeypatch.setattr(Tenant, "_open", lambda self, name, place: read.add(name) or real(self, name, place))
    threads.update(tenant)
    asset = GRAPH[threads.DATASET]
    assert read == {asset.name, *(GRAPH[each.asset].stored_name for each in asset.inputs)}


def test_the_sensor_starts_the_job_for_a_change_from_anywhere_and_pauses_after_a_failure(tenant, slack, monkeypatch):
    tenant, incident = investigated(tenant, slack)
    cursor = None

    def run_requested():
        nonlocal cursor
        context = dg.build_sensor_context(definitions=defs, instance_ref=instance.get_ref(), cursor=cursor)
        tick = defs.resolve_sensor_def("on_call").evaluate_tick(context)
        cursor, job = tick.cursor, defs.resolve_job_def(partitions.ON_CALL_JOB)
        options = {"instance": instance, "raise_on_error": False}
        runs = (
            job.execute_in_process(partition_key=e.partition_key, tags=e.tags, **options) for e in tick.run_requests
        )
        return [each.success for each in runs]

    with open_instance(tenant.home) as instance:
        slack.channels = set()
        monkeypatch.setattr(sensor, "FIRST_PAUSE_SECONDS", 600)
        assert (run_requested(), run_requested()) == ([False], [])
        slack.channels = {CHANNEL}
        monkeypatch.setattr(sensor, "FIRST_PAUSE_SECONDS", 0)
        assert (run_requested(), run_requested(), run_requested()) == ([True], [], [])
        judge(tenant, stored_card(tenant, incident), "rejected")
        assert run_requested() == [True]
    assert slack.replies(slack.threads[0]) == ["on-call rejected db as the cause. No other is named yet."]
