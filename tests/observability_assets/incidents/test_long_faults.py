"""Faults that outlast the hour before them, with no more history than that."""

import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.incidents import lasting
from observability_assets.ranking.window import Question, rank_window
from tests import building
from tests.telemetry import at, call, land, series, signals_in, window


def first_at(tenant, minute, symptom=None):
    return rank_window(tenant, Question(comparison_of(window(minute, minute + 5)), symptom))


def test_three_hours_of_failures_are_one_incident_and_ranked_first_throughout(tenant):
    status = {minute: "error" if 70 <= minute < 250 else "ok" for minute in range(290)}
    spans = [each for n in status for part in range(6) for each in call(n + part / 6, "web", "db", status=status[n])]
    mail = series("mail", "cpu", [4] * 200 + [95] * 5 + [4] * 85) + series("mail", "latency_ms", [20] * 290)
    land(tenant, spans=spans, metrics=mail)
    building.harvest(tenant)
    long, other = building.incidents(tenant)
    assert (long.start, long.components[0], other.start, other.components) == (at(70), "db", at(200), ["mail"])
    assert at(250) <= long.end <= at(253)
    assert [first_at(tenant, minute).likeliest for minute in (90, 130, 180, 240)] == ["db"] * 4
    answer = first_at(tenant, 180)
    assert answer.causes[0].onset == at(70)
    assert f"against the hour before {at(70):%H:%M}" in answer.evidence[answer.causes[0].evidence[0]].summary
    assert [first_at(tenant, 200, symptom).likeliest for symptom in (None, "web")] == ["mail", "db"]
    assert first_at(tenant, 270).verdict == "no_anomaly"


def test_a_busier_resource_is_accepted_after_some_hours(tenant):
    land(tenant, metrics=series("db", "cpu", [4] * 70 + [60] * 350))
    building.harvest(tenant)
    (incident,) = building.incidents(tenant)
    assert incident.end == at(70) + lasting.RESOURCES_KEPT


def test_trouble_that_has_ended_is_not_taken_up_again_by_a_slow_rise(tenant):
    values = [4] * 70 + [95] * 15 + [4 * 1.012**minute for minute in range(200)]
    land(tenant, metrics=series("db", "cpu", values))
    building.harvest(tenant)
    assert [each.end <= at(90) for each in building.incidents(tenant)] == [True]


def test_a_tenants_first_few_minutes_are_not_kept_as_its_normal(tenant):
    land(tenant, metrics=series("db", "cpu", [4] * 6 + [60] * 200))
    building.harvest(tenant)
    assert first_at(tenant, 150).verdict == "no_anomaly"


def test_a_new_kind_of_trouble_outranks_old_trouble_that_the_same_service_shares(tenant):
    old = [*series("db", "cpu", [4] * 70 + [95] * 130), *series("web", "memory", [10] * 70 + [40] * 130)]
    land(tenant, metrics=[*old, *series("web", "disk_used_percent", [20] * 180 + [60] * 20)])
    building.harvest(tenant)
    first = first_at(tenant, 180).causes[0]
    assert (first.service, first.reason) == ("web", "disk")


@pytest.mark.parametrize("metric", ["memory_utilization_percent", "disk_used_percent"])
def test_a_slow_leak_is_reported_hours_before_it_fills_with_the_time_left(tenant, metric):
    # From 28% at minute 60 it gains 6 points an hour, and so is full at minute 780.
    leak = [28 + max(minute - 60, 0) / 10 for minute in range(0, 600, 2)]
    land(tenant, metrics=[*series("db", metric, leak, every=2), *series("web", metric, [70] * 300, every=2)])
    building.harvest(tenant)
    (incident,) = building.incidents(tenant)
    assert (incident.components, at(295) <= incident.start <= at(305)) == (["db"], True)
    (signal,) = signals_in(tenant, 538, 543)
    assert signal.summary == f"{metric} is 76, and has risen steadily by 6 an hour. It will be full in 4.0 hours"
