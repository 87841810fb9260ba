import json
from datetime import UTC, datetime, timedelta

import pytest

from observability_assets import on_demand
from observability_assets.incidents import firings, register
from observability_assets.lake.deliveries import deliver
from resources.config.clock import iso
from resources.config.errors import InputError
from resources.lake.incident_files import outcomes
from resources.sources import alertmanager
from resources.sources.reading import ReadOptions
from tests import building
from tests.alerts import alert, webhook
from tests.building import refresh
from tests.servers import stand_in
from tests.telemetry import (
    at,
    call,
    configured,
    investigated,
    land,
    land_texts,
    poll,
    prepare_for_ranking,
    select,
    series,
    sweep_hours,
    with_source,
)

CALLS = [("web", "cart"), ("web", "search"), ("cart", "db"), ("billing", "db")]
CATALOGUE = [{"name": caller, "kind": "service", "calls": callee} for caller, callee in CALLS]


def incidents_after(tenant, *alerts, **tables):
    land_texts(tenant, "alertmanager", {"hook.json": webhook(*alerts)})
    prepare_for_ranking(tenant, **tables)
    return building.incidents(tenant)


def receive(tenant, tmp_path, *alerts):
    (tmp_path / "hook.json").write_text(json.dumps(webhook(*alerts)))
    deliver(tenant, "hook", *alertmanager.read_live(tmp_path / "hook.json", ReadOptions()), ReadOptions())
    on_demand.received_alerts(tenant, "")
    return register.stored(tenant)


@pytest.mark.parametrize("url", ["", "/graph?g0.expr=up", None])
def test_an_alert_with_no_instance_no_job_and_an_end_in_the_year_1_is_an_open_incident(tenant, url):
    (found,) = incidents_after(tenant, {**alert(at(10)), "generatorURL": url, "annotations": {"summary": url}})
    assert (found.origin, found.start, found.end, found.components, found.alerts) == ("alert", at(10), None, [], 1)


def test_a_resolved_notice_with_no_firing_opens_nothing(tenant):
    assert incidents_after(tenant, alert(at(10), at(20), service="cart")) == []


def test_a_row_with_a_start_an_end_and_no_status_is_a_whole_firing(tenant):
    prepare_for_ranking(tenant, alerts=[{"time": at(10), "end_time": at(20), "name": "Down", "component": "cart"}])
    assert [(each.start, each.end) for each in building.incidents(tenant)] == [(at(10), at(20))]


def test_a_repeat_adds_nothing_and_a_firing_long_after_resolution_is_a_new_incident(tenant):
    (opened,) = incidents_after(tenant, alert(at(10), service="cart"))
    repeat = {**alert(at(10), service="cart"), "annotations": {"summary": "now 12%"}}
    assert incidents_after(tenant, repeat) == [opened]
    first, second = incidents_after(tenant, alert(at(10), at(20), service="cart"), alert(at(36), service="cart"))
    assert (first.id, first.end, first.alerts) == (opened.id, at(20), 1)
    assert (second.start, second.status, second.id == first.id) == (at(36), "open", False)


FIRING, RESOLVED = alert(at(10), service="cart"), alert(at(10), at(16), service="cart")


@pytest.mark.parametrize(
    ("notices", "end"),
    [
        ([FIRING, RESOLVED, FIRING], None),
        ([FIRING, RESOLVED, FIRING, alert(at(10), at(50), service="cart"), RESOLVED], at(50)),
        ([RESOLVED, FIRING], at(16)),
        ([FIRING, RESOLVED, alert(at(40), at(45), service="cart"), alert(at(40), service="cart"), FIRING], at(16)),
    ],
)
def test_the_last_notice_decides_unless_it_is_plainly_late(tenant, notices, end):
    assert incidents_after(tenant, *notices)[0].end == end
    ended = select(tenant, "SELECT ?start ?end { [] corr:at ?end ; alert:resolves/corr:at ?start }")
    assert dict(ended).get(iso(at(10))) == (end and iso(end))


def test_a_file_that_is_ingested_again_reopens_nothing_and_the_same_webhook_does(tenant, tmp_path):
    for notice in (FIRING, RESOLVED, FIRING):
        land_texts(tenant, "alertmanager", {"hook.json": webhook(notice)})
    (closed,) = incidents_after(tenant, FIRING)
    assert closed.end == at(16)
    for notice in (FIRING, RESOLVED):
        (tmp_path / "hook.json").write_text(json.dumps(webhook(notice)))
        deliver(tenant, "hook", *alertmanager.read_live(tmp_path / "hook.json", ReadOptions()), ReadOptions())
    assert [(each.id, each.status) for each in receive(tenant, tmp_path, FIRING)] == [(closed.id, "open")]


def test_an_alert_that_alertmanager_forgets_in_a_restart_is_open_once_it_is_listed_again(tenant):
    listed = {**FIRING, "status": {"state": "active"}}
    replies = [[listed], [], [listed]]
    with stand_in(lambda *_: replies.pop(0)) as url:
        tenant = with_source(tenant, "alertmanager", url=url)
        for _ in range(3):
            poll(tenant)
    refresh(tenant, "alerts")
    assert [each.end for each in firings.firings(tenant, [at(0)])] == [None]


def test_a_flapping_alert_keeps_one_incident_and_does_not_gather_later_alerts(tenant):
    def flaps(starts):
        return [alert(at(start), end, service="cart") for start in starts for end in (None, at(start + 10))]

    (first,) = incidents_after(tenant, *flaps([0, 25]))
    flapping, other = incidents_after(tenant, *flaps(range(50, 151, 25)), alert(at(127), name="Full", service="cart"))
    assert (flapping.id, flapping.start, flapping.end, flapping.alerts) == (first.id, at(0), at(160), 7)
    assert other.alert_names == ["Full"]
    assert len(select(tenant, 'SELECT ?episode { ?episode a alert:Episode ; alert:name "HighErrors" }')) == 1


def test_a_silenced_alert_opens_nothing_until_the_silence_ends(tenant):
    assert incidents_after(tenant, {**FIRING, "status": {"state": "suppressed"}}) == []
    assert select(tenant, "SELECT ?firing { ?firing a alert:Firing }") == []
    assert len(incidents_after(tenant, {**FIRING, "status": {"state": "active"}})) == 1


def test_alerts_that_differ_in_one_label_are_two_and_both_must_resolve(tenant):
    east, west = ({"service": "cart", "zone": zone} for zone in ("east", "west"))
    (found,) = incidents_after(tenant, alert(at(10), **east), alert(at(10), **west), alert(at(10), at(15), **east))
    assert (found.alerts, found.status) == (2, "open")


@pytest.mark.parametrize(
    ("alerts", "expected"),
    [
        ({"cart": 10, "search": 10}, [["cart"], ["search"]]),
        ({"db": 10, "web": 25}, [["db", "web"]]),
        ({"db": 10, "web": 55}, [["db"], ["web"]]),
        ({"cart": 10, "billing": 12}, [["cart", "billing"]]),
        ({"cart": 10, "billing": 25}, [["cart"], ["billing"]]),
    ],
)
def test_alerts_are_grouped_by_topology_and_time(tenant, alerts, expected):
    sent = [alert(at(minute), service=service) for service, minute in alerts.items()]
    assert sorted(each.components for each in incidents_after(tenant, *sent, catalogue=CATALOGUE)) == sorted(expected)


def test_one_exporter_does_not_make_two_hosts_one_incident(tenant):
    sent = [alert(at(10), job="node-exporter", instance=f"{host}.example.org:9100") for host in "ab"]
    assert sorted(each.components for each in incidents_after(tenant, *sent)) == [["a.example.org"], ["b.example.org"]]


def test_an_alert_that_bridges_two_incidents_merges_them_and_both_ids_still_open(tenant):
    apart = incidents_after(tenant, alert(at(10), service="cart"), alert(at(11), service="search"), catalogue=CATALOGUE)
    (merged,) = incidents_after(tenant, alert(at(12), service="web"))
    assert (merged.id, merged.alerts) == (apart[0].id, 3)
    assert register.find(tenant, apart[1].id) == merged


def test_one_alert_on_many_hosts_at_once_is_one_incident(tenant):
    (storm,) = incidents_after(tenant, *(alert(at(10 + n / 20), instance=f"h{n}.example.org") for n in range(40)))
    assert (storm.alerts, len(storm.components)) == (40, 40)


def test_a_watchdog_is_known_by_its_labels(tenant):
    tenant = configured(tenant, 'watchdogs = [{ alertname = "Watchdog" }, { purpose = "heartbeat", team = "sre" }]')
    sent = [
        alert(at(1), name="Watchdog"),
        alert(at(2), name="Pulse", purpose="heartbeat", team="sre"),
        alert(at(3), name="WatchdogTimerFailed", purpose="heartbeat"),
    ]
    assert [each.alert_names for each in incidents_after(tenant, *sent)] == [["WatchdogTimerFailed"]]


def test_an_alert_from_a_clock_that_runs_ahead_is_investigated_as_of_now(tenant, tmp_path):
    now = datetime.now(UTC)
    (found,) = receive(tenant, tmp_path, alert(now + timedelta(minutes=20), service="cart"))
    answer = investigated(tenant, found.id)
    assert now - timedelta(seconds=1) <= answer.end <= datetime.now(UTC)
    assert answer.verdict == "insufficient_data"
    with pytest.raises(InputError, match="is in the future"):
        incidents_after(tenant, alert(now + timedelta(days=1), service="cart"))


def test_a_live_alert_that_is_never_heard_of_again_closes_and_an_ingested_one_does_not(tenant, tmp_path, monkeypatch):
    incidents_after(tenant, alert(at(10), service="search"))
    assert [each.status for each in receive(tenant, tmp_path, alert(at(11), service="cart"))] == ["open", "open"]
    monkeypatch.setattr(firings, "ABANDONED", timedelta())
    assert [each.status for each in building.incidents(tenant)] == ["open", "resolved"]


def test_an_alert_joins_the_trouble_beneath_it_and_keeps_that_incidents_id(tenant):
    metrics = series("db", "cpu", [4] * 30 + [90] * 8) + series("web", "cpu", [4] * 38)
    prepare_for_ranking(tenant, metrics=metrics, catalogue=CATALOGUE)
    sweep_hours(tenant)
    (detected,) = building.incidents(tenant)
    found, unrelated = incidents_after(tenant, alert(at(36), service="web"), alert(at(37), service="mail"))
    assert (found.id, found.origin, found.start, found.components) == (detected.id, "alert", at(30), ["web", "db"])
    assert unrelated.components == ["mail"]


def test_an_investigation_builds_rows_that_have_only_landed_and_new_rows_are_new_evidence(tenant, tmp_path):
    def calls(minutes, status):
        return [
            span for minute in minutes for n in range(6) for span in call(minute + n / 6, "web", "db", status=status)
        ]

    land(tenant, spans=calls(range(30), "ok") + calls(range(30, 33), "error"))
    (found,) = receive(tenant, tmp_path, alert(at(32), service="web"))
    assert investigated(tenant, found.id).causes[0].service == "db"
    outcome = outcomes(tenant)[found.id]
    assert (outcome.likeliest, outcome.evidence) == ("db", register.find(tenant, found.id).evidence)
    prepare_for_ranking(tenant, spans=calls([34], "error"))
    assert building.incidents(tenant)[0].evidence != outcome.evidence
