"""An incident reads the same in the terminal and on its page, with or without a cause."""

from datetime import UTC, datetime, timedelta

import pytest

from observability_assets.incidents.incident import Member, incident_of
from observability_assets.interfaces.mcp.tools import Investigate
from observability_assets.reports import composing
from observability_assets.reports.sentence import headline
from resources.config.clock import MINUTE, floor, iso
from tests import building
from tests.commands import json_lines, run
from tests.reports import report_on
from tests.telemetry import at, land, prepare_for_ranking, series, window
from tests.web import reported, served


def disk_full(tenant, minutes):
    """The alert fires at minute 33, and the metrics are calm for as long as they last."""
    alert = {"time": at(33), "end_time": at(38), "name": "DiskFull", "component": "db"}
    prepare_for_ranking(tenant, metrics=series("db", "cpu", [4] * minutes), alerts=[alert])
    (incident,) = building.incidents(tenant)
    return incident


@pytest.mark.parametrize(("minutes", "why"), [(40, ""), (20, ", as there is too little telemetry")])
def test_an_alert_with_no_cause_is_headed_by_what_fired(tenant, minutes, why):
    incident, said = disk_full(tenant, minutes), f"DiskFull fired on db. No cause was found{why}."
    assert reported(tenant, incident.id).headline == said
    assert said in run("investigate", "--tenant", "shop", "--incident", incident.id).stdout
    assert Investigate(incident=incident.id).answer(tenant)["headline"] == said


def test_so_is_a_report_that_an_earlier_release_stored(tenant, monkeypatch):
    incident, said = disk_full(tenant, 40), "DiskFull fired on db. No cause was found."
    monkeypatch.setattr(composing, "headline", lambda *_: "Nothing in the telemetry stands out from its baseline.")
    assert "stands out" in reported(tenant, incident.id).headline
    with served(tenant.home) as client:
        assert f"<h1>{said}</h1>" in client.get(f"/t/shop/incidents/{incident.id}").text
        assert "stands out" not in client.get(f"/t/shop/incidents/{incident.id}/postmortem.md").raise_for_status().text


@pytest.mark.parametrize(
    ("name", "seen"),
    [
        ("db", f"Seen on db from {at(31):%H:%M} UTC: widgets 4 → 90"),
        ("web", f"The detectors saw trouble on web from {at(30):%H:%M} UTC"),
    ],
)
def test_without_an_alert_it_is_headed_by_what_was_seen(tenant, name, seen):
    prepare_for_ranking(tenant, metrics=series("db", "widgets", [4] * 31 + [90] * 3))
    times = {"start": at(30), "last_start": at(30), "last_seen": at(34)}
    incident = incident_of([Member(alert="", component=name, is_over=True, firings=0, **times)], "")
    assert headline(report_on(tenant, window(30, 34)).answer, incident) == f"{seen}. No cause was found."


def test_an_open_incident_has_its_pages_window_in_the_terminal_until_there_is_new_evidence(tenant):
    now = floor(datetime.now(UTC), MINUTE)

    def cpu(ago):
        return {"time": now - ago * MINUTE, "component": "db", "metric": "cpu", "value": 90.0 if ago < 10 else 4.0}

    alert = {"time": now - 8 * MINUTE, "name": "DbSlow", "component": "db"}
    prepare_for_ranking(tenant, metrics=[cpu(ago) for ago in range(6, 40)], alerts=[alert])
    (incident,) = building.incidents(tenant)
    then = now - timedelta(minutes=5)
    building.materialize(tenant, "evidence_bundle", incident.id, now=then)
    asked = "investigate", "--tenant", "shop", "--incident", incident.id
    assert json_lines(*asked)[0]["end"] == Investigate(incident=incident.id).answer(tenant)["end"] == iso(then)

    land(tenant, metrics=[cpu(2)])
    said = " ".join(run(*asked).stdout.split())
    assert f"to {iso(then)} Baseline" not in said
    assert f"The incident's page is of {iso(incident.since)} to {iso(then)}, and lacks the newest" in said
