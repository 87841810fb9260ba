"""What somebody on call reads is true of the incident as it stands, and nobody overrules a colleague unseen."""

import html
import re
from datetime import UTC, datetime

import pytest

from observability_assets import on_demand
from observability_assets.feedback.acting import ActionRequest
from observability_assets.feedback.listing import listed
from observability_assets.feedback.standing import standing_of
from observability_assets.graph import profile
from observability_assets.incidents import register
from observability_assets.interfaces.mcp.tools import Incidents
from observability_assets.interfaces.web import incident_forms
from observability_assets.remediation import reviews
from observability_assets.reports.on_call.summary import summary_of
from observability_assets.reports.rendering import as_html
from resources.config.clock import MINUTE, floor
from resources.graph.named import graphs_of
from tests import building
from tests.alerts import fire
from tests.cards import card_of, incident_with, judge
from tests.commands import run
from tests.graph_pages import noisy_deploy
from tests.knowledge import WORDS_ONLY
from tests.model import with_settings
from tests.telemetry import at, prepare_for_ranking, series
from tests.web import failing_database, reported, served

OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


@pytest.fixture(autouse=True)
def without_learning(monkeypatch):
    monkeypatch.setattr(incident_forms, "learn", lambda tenant: None)


def words(response, part="main"):
    (inner,) = re.findall(rf"<{part}\b[^>]*>(.*?)</{part}>", response.text, re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", inner)).split())


def hidden(response, form):
    inner = re.search(rf'<form [^>]*id="{form}">(.*?)</form>', response.text, re.DOTALL)[1]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', inner))


def do(tenant, incident, action, text=""):
    return on_demand.act(tenant, incident, ActionRequest(action, "on-call", text))


def standing(tenant, incident):
    return standing_of(tenant, register.find(tenant, incident))


def disk_full(tenant, catalogue=()):
    """Two services that are known only from their alerts. Returns the id of db's incident."""
    alerts = [
        {"time": at(20), "end_time": at(22), "name": "Bounces", "component": "mail", "labels": '{"team": "post"}'},
        {"time": at(33), "end_time": at(38), "name": "DiskFull", "component": "db", "labels": '{"team": "storage"}'},
    ]
    prepare_for_ranking(tenant, alerts=alerts, **({"catalogue": catalogue} if catalogue else {}))
    return building.incidents(tenant)[-1].id


def test_what_worked_for_an_overruled_cause_is_only_in_the_history(tenant):
    incident = disk_full(tenant := with_settings(tenant, WORDS_ONLY))
    card, here = reported(tenant, incident).card, f"/t/shop/incidents/{incident}"
    judge(tenant, card, "corrected", {"worked": ["grew volume"], "disproved": ["a leak"]}, component="db")
    last = judge(tenant, card, "corrected", {"worked": ["merged fix"]}, component="SAN")
    assert (last.worked, last.disproved, "grew volume" in last.lesson.account) == (["merged fix"], ["a leak"], False)
    with served(tenant.home) as client:
        for page in (client.get(here), client.get(f"{here}/report.html")):
            assert re.findall("It worked (.*? .*?) ", words(page, "header")) == ["merged fix"]
            assert "Worked grew volume" in words(page)
        draft = client.get(f"{here}/postmortem.md").text
    assert ("## What worked\n\n- merged fix\n\n" in draft, "  - Worked: grew volume\n" in draft) == (True, True)
    judge(tenant, card, "corrected", {"worked": ["failed over"]}, component="san", reason="disk")
    summary = summary_of(tenant, register.find(tenant, incident), standing(tenant, incident))
    assert summary.other_step == "It worked: merged fix; failed over"


def test_a_merge_keeps_the_targets_conclusion_and_assignee_and_shows_a_conflict_until_it_is_settled(tenant):
    db = disk_full(tenant := with_settings(tenant, WORDS_ONLY))
    mail = building.incidents(tenant)[0].id
    for name, cause, fix, team in ((db, "db", "grew volume", "storage"), (mail, "Adyen", "called them", "payteam")):
        judge(tenant, card_of(tenant, name), "corrected", {"worked": [fix]}, component=cause)
        do(tenant, name, "assign", team)
    do(tenant, db, "undo", do(tenant, db, "merge", mail).id)
    do(tenant, db, "merge", mail)
    card = reported(tenant, db).card
    said = "The cause was db, says on-call. That conflicts with what was concluded before a merge: Adyen, says on-call."
    with served(tenant.home) as client:
        header = words(client.get(f"/t/shop/incidents/{db}"), "header")
        assert all(each in header for each in ("assigned to storage", said, "It worked grew volume"))
        assert "called them" not in header
        assert "db says on-call disputed storage" in words(client.get("/t/shop/incidents"))
    assert Incidents().answer(tenant)["incidents"][0]["conclusion"]["headline"] == said

    judge(tenant, card, "corrected", component="Adyen")
    do(tenant, db, "assign", "payteam")
    now = standing(tenant, db)
    assert now.conclusion.headline == "The cause was Adyen, says on-call."
    assert (now.assignee, now.notes.worked) == ("payteam", ["called them"])
    assert [each.lesson.component for each in reviews.standing(tenant)] == ["Adyen"]


def test_a_merge_takes_what_the_target_lacks_and_conclusions_that_agree_are_no_conflict(tenant):
    db = disk_full(tenant := with_settings(tenant, WORDS_ONLY))
    mail = building.incidents(tenant)[0].id
    judge(tenant, card_of(tenant, mail), "corrected", component="SAN")
    do(tenant, mail, "assign", "post")
    merge = do(tenant, db, "merge", mail)
    assert (standing(tenant, db).cause, standing(tenant, db).assignee) == ("SAN", "post")
    do(tenant, db, "undo", merge.id)
    judge(tenant, card_of(tenant, db), "corrected", component="san")
    do(tenant, db, "merge", mail)
    assert standing(tenant, db).conclusion.headline == "The cause was san, says on-call."


def test_a_stale_page_overrules_nobody_until_its_form_is_sent_again(tenant):
    tenant, incident = incident_with(tenant, {"other.md": "# Other\nUnrelated."})
    card, here = reported(tenant, incident).card, f"/t/shop/incidents/{incident}"
    with served(tenant.home) as client:

        def send(page, form, **typed):
            route = "verdict" if form == "judge" else "history"
            return client.post(f"{here}/{route}", data=hidden(page, form) | typed, headers=OWN_PAGE)

        stale, mine = client.get(here), {"action": "approved", "by": "second", "worked": "A restart"}
        twice = [send(stale, "judge", action="corrected", by="first", component="mail") for _ in range(2)]
        assert [each.status_code for each in twice] == [303, 303]
        refused = send(stale, "judge", **mine)
        assert (refused.status_code, standing(tenant, incident).cause) == (400, "mail")
        assert "changed since you read it, and is now: The cause was mail (CPU), says first." in words(refused)
        assert ">A restart</textarea>" in refused.text
        assert (send(refused, "judge", **mine).status_code, standing(tenant, incident).cause) == (303, "db")

        send(stale, "assign", action="assign", by="first", text="storage")
        refused = send(stale, "assign", action="assign", by="second", text="network")
        assert ("assigned to storage since you read it" in refused.text, 'value="network"' in refused.text) == (
            True,
            True,
        )
        send(refused, "assign", action="assign", by="second", text="network")
        client.post(f"/api{here}/verdict", json={"action": "corrected", "card": card.id, "by": "a", "component": "web"})
    assert (standing(tenant, incident).cause, standing(tenant, incident).assignee) == ("web", "network")


def test_a_signal_says_what_period_its_numbers_cover_and_the_postmortem_has_the_impact(tenant):
    tenant, incident = failing_database(tenant)
    building.refresh(tenant, "signals_graph")
    report, here = reported(tenant, incident), f"/t/shop/incidents/{incident}"
    window = f"Measured from {at(28):%H:%M} to {at(38):%H:%M} UTC."
    with served(tenant.home) as client:
        own = words(client.get("/t/shop/component", params={"name": report.card.component}))
        page, draft = words(client.get(here)), client.get(f"{here}/postmortem.md").text
    # Ten calls a minute, which all fail from minute 31.
    assert f"10 of 30 failed, where 0 would be usual Measured from {at(29):%H:%M} to {at(32):%H:%M} UTC." in own
    assert f"70 of 100 failed, where 0 would be usual {window}" in page
    assert summary_of(tenant, register.find(tenant, incident), standing(tenant, incident)).period == window
    assert window in draft
    assert f"## Impact\n\nUp to {at(38):%H:%M}: of 100 requests from users since {at(28):%H:%M}, 70% failed" in draft


def test_a_signal_that_a_ranking_cites_is_not_said_to_cover_three_minutes(tenant, monkeypatch):
    prepare_for_ranking(tenant, metrics=series("db", "cpu", [4] * 31 + [90] * 7))
    building.refresh(tenant, "hypotheses_graph")
    # As if the ranking alone had found it.
    monkeypatch.setattr(profile, "all_graphs", lambda tenant, hours: graphs_of(tenant, "hypotheses", hours))
    periods = {each.period.partition(",")[0] for each in profile.profile_of(tenant, "db", tenant.hours(), None).recent}
    assert periods == {"Measured over an investigation's window"}


def test_a_change_in_the_timeline_is_placed_by_its_time_alone(tenant):
    tenant, incident = noisy_deploy(tenant)
    report = reported(tenant, incident)
    (change,) = (each for each in report.timeline if each.kind == "change")
    assert report.answer.evidence[change.evidence].summary.startswith("deployment 1 min before: Deploy cart")
    assert change.text.startswith("deployment 1 min before: Deploy cart")
    assert "deployment: Deploy cart" in as_html(report)


def test_a_service_that_is_known_only_from_alerts_has_a_page_an_owner_and_a_first_step(tenant):
    incident = disk_full(tenant := with_settings(tenant, WORDS_ONLY))
    card, here = reported(tenant, incident).card, f"/t/shop/incidents/{incident}"
    with served(tenant.home) as client:
        found = client.get("/api/t/shop/component?name=db").json()
        assert [each["text"] for each in found["component"]["recent"]] == ["DiskFull"]
        assert [each["id"] for each in found["incidents"]] == [incident]
        assert [client.get(f"/t/shop/component?name={each}").status_code for each in ("db", "d", "")] == [200, 404, 404]
        header, draft = words(client.get(here), "header"), client.get(f"{here}/postmortem.md").text
        assert "Owner storage, for db First step Start with db: check its health" in header
        assert ("Name the cause" in header, "Confirm" in header) == (True, False)
        assert re.findall(r"\| alert \| (\w*) \| (\w+)", draft) == [("mail", "Bounces"), ("db", "DiskFull")]
        summary = summary_of(tenant, register.find(tenant, incident), standing(tenant, incident))
        assert summary.facts == ["Owner of db: storage"]

        judge(tenant, card, "corrected", component="db")
        review = words(client.get("/t/shop/review?days=36500"))
    assert ("named no cause in 1 of the 1 on which" in review, "0%" in review) == (True, False)


def test_the_catalogues_owner_comes_before_the_alerts(tenant):
    tenant = with_settings(tenant, WORDS_ONLY)
    incident = disk_full(tenant, [{"name": "db", "kind": "service", "team": "data"}])
    assert card_of(tenant, incident).affected_owner == "data"


def test_the_alert_that_opened_an_incident_is_never_cut_and_a_cut_is_counted(tenant):
    fire(tenant, "DiskFull", "db", 30, 40)
    for name, start in (("QueueLag", 26), ("ReplicaLag", 27), ("SlowQueries", 28)):
        (incident,) = fire(tenant, name, "db", start, 35)
    with served(tenant.home) as client:
        assert "DiskFull, QueueLag and 2 more on db" in words(client.get("/t/shop/incidents"))
        assert "DiskFull, QueueLag, ReplicaLag and 1 more ·" in words(client.get(f"/t/shop/incidents/{incident.id}"))


def test_an_incident_that_is_closed_by_hand_says_that_its_alert_still_fires_until_it_resolves(tenant):
    start = floor(datetime.now(UTC), MINUTE) - 10 * MINUTE
    (incident,) = fire(tenant, "DiskFull", "db", start)
    do(tenant, incident.id, "close")
    with served(tenant.home) as client:
        for path in ("/t/shop/incidents", f"/t/shop/incidents/{incident.id}"):
            assert '<span class="tag partial">closed, still firing</span>' in client.get(path).text
        assert client.get("/api/t/shop/incidents").json()["incidents"][0]["status"] == "resolved"
    assert "closed, still firing" in run("incidents", "--tenant", "shop").stdout
    (over,) = listed(tenant, fire(tenant, "DiskFull", "db", start, start + 9 * MINUTE))
    assert over.status_summary == "resolved"


def test_signing_in_after_a_refused_form_leads_back_to_its_incident(tenant, monkeypatch):
    monkeypatch.setenv("TOKEN", "a-token")
    (incident,) = fire(tenant := with_settings(tenant, '[tenants.shop]\ntoken_env = "TOKEN"'), "DiskFull", "db", 10, 15)
    here = f"/t/shop/incidents/{incident.id}"
    with served(tenant.home) as client:
        refused = client.post(f"{here}/history", data={"action": "note", "text": "Seen"}, headers=OWN_PAGE)
        form = {"token": "a-token", "next": re.search('name="next" value="(.*?)"', refused.text)[1]}
        assert client.post("/sign-in", data=form, headers=OWN_PAGE).headers["Location"] == here
