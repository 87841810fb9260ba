"""A job that slows a database and logs errors for a quarter of an hour. Only the hours around it are simulated."""

import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.ranking.window import Question, rank_window
from tests import building
from tests.telemetry import at, call, land, line, window

DAY = 1440


def night(tenant, days_ago, start=35, minutes=15, work_ms=300, message="ERROR table is locked"):
    first, spans, logs = -days_ago * DAY, [], []
    for minute in range(first, first + max(60, start + minutes + 10)):
        is_running = start <= minute - first < start + minutes
        for part in range(4):
            spans += call(minute + part / 4, "web", "db", work_ms if is_running else 10)
            logs.append(line(minute + part / 4, "db", message if is_running else "fine"))
    land(tenant, spans=spans, logs=logs)


def nights_with_incidents(tenant):
    building.refresh(tenant, "signals", "lasting_signals", "topology_graph")
    return [(at(DAY - 1) - each.start).days for each in building.incidents(tenant)]


def asked(tenant, start=35, **more):
    return rank_window(tenant, Question(comparison_of(window(start, start + 12)), **more))


def test_a_nightly_job_is_an_incident_only_on_its_first_night_and_is_still_why_an_alert_fired(tenant):
    for days_ago in (2, 1, 0):
        night(tenant, days_ago, start=35 + days_ago)
    assert nights_with_incidents(tenant) == [2]
    assert asked(tenant).verdict == "no_anomaly"
    answer = asked(tenant, alerted=True)
    assert answer.likeliest == "db"
    assert answer.evidence[answer.causes[0].evidence[0]].summary.endswith(", as is usual at this time of day")


@pytest.mark.parametrize(
    ("tonight", "start"),
    [({"work_ms": 3000}, 35), ({"message": "ERROR no space left"}, 35), ({"start": 100}, 100), ({"minutes": 90}, 105)],
    ids=["much worse", "another error", "at another time", "overrunning"],
)
def test_it_is_news_when_it_differs(tenant, tonight, start):
    for days_ago in (2, 1):
        night(tenant, days_ago)
    night(tenant, 0, **tonight)
    assert nights_with_incidents(tenant) == [2, 0]
    assert asked(tenant, start).likeliest == "db"


def test_a_fault_that_also_came_on_one_of_several_days_is_news_again(tenant):
    night(tenant, 2, minutes=0)
    night(tenant, 1)
    night(tenant, 0)
    assert nights_with_incidents(tenant) == [1, 0]


def test_a_weekly_job_is_known_from_its_third_run(tenant):
    for days_ago in (15, 14, 8, 7, 1, 0):
        night(tenant, days_ago, minutes=0 if days_ago % 7 else 15)
    assert nights_with_incidents(tenant) == [14, 7]
