"""A person's conclusion replaces the investigation's in every interface."""

from datetime import UTC, datetime, timedelta

from observability_assets.feedback.tally import tally
from observability_assets.interfaces.mcp.tools import Incidents, Investigate
from resources.config.clock import MINUTE, floor
from tests.alerts import fire
from tests.cards import card_of, judge
from tests.commands import json_lines, run
from tests.web import NAME, failing_database, reported, served

HEADLINE = "The cause was Our DNS provider (network), says on-call."


def test_a_correction_is_in_the_pages_the_files_the_commands_and_the_tools(tenant):
    tenant, incident = failing_database(tenant)
    judge(tenant, reported(tenant, incident).card, "corrected", component="Our DNS provider", reason="network")
    here = f"/t/shop/incidents/{incident}"
    with served(tenant.home) as client:
        saved, api = client.get(f"{here}/report.html").text, client.get(f"/api{here}").json()
        assert f"<h1>{HEADLINE}</h1>" in client.get(here).text
        assert f"**{HEADLINE}**" in client.get(f"{here}/postmortem.md").text
        assert client.get("/api/tenants").json()["tenants"][0]["incidents"][0]["likeliest_cause"] == "Our DNS provider"
        assert [client.get(f"/api/t/shop/incidents?q={each}").json()["total"] for each in ("dns", "mail")] == [1, 0]
    assert all(each in saved for each in (f"<h1>{HEADLINE}</h1>", incident, ">resolved<", "corrected the cause to"))
    assert (api["report"]["headline"], api["conclusion"]["proposed"]) == (HEADLINE, NAME)
    assert Investigate(incident=incident).answer(tenant)["headline"] == HEADLINE
    assert Incidents().answer(tenant)["incidents"][0]["likeliest_cause"] == "Our DNS provider"
    assert json_lines("incidents", "--tenant", "shop")[0][0]["likeliest_cause"] == "Our DNS provider"
    assert run("investigate", "--tenant", "shop", "--incident", incident).stdout.startswith(HEADLINE)


def test_a_rejection_leaves_the_evidence_on_the_page_and_names_no_cause_in_the_list(tenant):
    tenant, incident = failing_database(tenant)
    judge(tenant, reported(tenant, incident).card, "rejected")
    with served(tenant.home) as client:
        (row,), page = (
            client.get("/api/t/shop/incidents").json()["incidents"],
            client.get(f"/t/shop/incidents/{incident}"),
        )
    assert (row["likeliest_cause"], row["cause_summary"]) == (None, f"Not {NAME}")
    assert all(each in page.text for each in ("No other is named yet", 'id="evidence"', "has rejected it"))


def test_the_commands_act_on_an_incident_and_list_its_history(tenant):
    fire(tenant, "DiskFull", "db", 10, 30)
    (incident,) = fire(tenant, "SlowQueries", "db", 12, 20)
    which = ["--tenant", "shop", "--incident", incident.id]
    assert run("incident", "assign", *which, "--by", "me", "storage").stdout == "Entry 1: me assigned it to storage.\n"
    run("incident", "split", *which, "SlowQueries on db")
    assert [each["alert_names"] for each in json_lines("incidents", "--tenant", "shop")[0]] == [
        ["DiskFull"],
        ["SlowQueries"],
    ]
    run("incident", "undo", *which, "2")
    (events,) = json_lines("incident", "history", *which)
    assert [(each["action"], each["undone"]) for each in events] == [
        ("assign", False),
        ("split", True),
        ("undo", False),
    ]


def test_the_review_counts_conclusions_waits_alerts_and_causes(tenant):
    tenant, incident = failing_database(tenant)
    judge(tenant, card_of(tenant, incident))
    now = floor(datetime.now(UTC), MINUTE)
    for minutes in (20, 10):
        *_, late = fire(tenant, "DiskFull", "mail", now - minutes * MINUTE, now - (minutes - 2) * MINUTE)
    judge(tenant, card_of(tenant, late.id), "corrected", component=NAME)
    found = tally(tenant, now - timedelta(days=30))
    assert (found.incidents, found.concluded, found.confirmed, found.overruled, found.unnamed) == (2, 2, 1, 0, 1)
    assert found.answered_live == 1
    assert 20 * 60 <= found.median_seconds <= (datetime.now(UTC) - late.start).total_seconds()
    assert [(each.firings, each.incidents) for each in found.noisiest_alerts] == [(2, 1), (1, 1)]
    assert [(each.name, each.incidents, each.concluded) for each in found.recurring_causes] == [(NAME, 2, 2)]
    assert tally(tenant, now - timedelta(hours=1)).incidents == 1
