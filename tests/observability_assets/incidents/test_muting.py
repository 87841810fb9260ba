from datetime import UTC, datetime, timedelta

import pytest

from observability_assets.detection.signal import comparison_of
from observability_assets.incidents import register
from observability_assets.ranking.window import Question, rank_window
from observability_assets.registry import GRAPH
from resources.config.errors import InputError
from resources.lake.partition import UNDATED
from tests import building
from tests.cards import card_of, judge
from tests.knowledge import WORDS_ONLY
from tests.model import with_settings
from tests.telemetry import at, configured, land, series, window

POD = "db-7d9f8c6b5-x2x4k"


@pytest.fixture
def busy(tenant):
    land(tenant, metrics=series(POD, 'cpu{core="0"}', [4] * 40 + [95] * 10 + [4] * 8))
    building.harvest(tenant)
    assert len(building.incidents(tenant)) == 1
    return tenant


def likeliest(tenant):
    return rank_window(tenant, Question(comparison_of(window(40, 46)))).likeliest


def between(start, end):
    return f"start = {start.isoformat()}, end = {end.isoformat()}"


@pytest.mark.parametrize(
    ("mute", "is_muted"),
    [
        ('component = "db"', True),
        ('component = "db-*", signal = "cpu"', True),
        (f'component = "*", {between(at(30), at(60))}', True),
        ('component = "d."', False),
        ('component = "db", signal = "memory*"', False),
        (f'component = "db", {between(at(0), at(30))}', False),
    ],
)
def test_a_mute_takes_its_signals_out_of_past_incidents_and_of_answers(busy, mute, is_muted):
    tenant = configured(busy, f"mutes = [{{{mute}}}]")
    assert (len(building.incidents(tenant)), likeliest(tenant)) == ((0, None) if is_muted else (1, "db"))


def test_a_mute_from_some_time_on_accepts_a_shift_and_closes_its_incident(tenant):
    land(tenant, metrics=series("db", "cpu", [4] * 70 + [60] * 100))
    building.harvest(tenant)
    (before,) = building.incidents(tenant)
    (after,) = building.incidents(configured(tenant, f'mutes = [{{component = "db", start = {at(100).isoformat()}}}]'))
    assert after.id == before.id and at(98) <= after.end <= at(100)
    assert before.last_seen >= at(168)


@pytest.mark.parametrize(("components", "count"), [('["db"]', 0), ('["web"]', 1)])
def test_maintenance_opens_no_incident_and_a_question_is_still_answered(busy, components, count):
    tenant = configured(busy, f"maintenance = [{{{between(at(35), at(55))}, components = {components}}}]")
    assert (len(building.incidents(tenant)), likeliest(tenant)) == (count, "db")


def test_an_alert_that_outlasts_maintenance_opens_an_incident(tenant):
    alerts = [
        {"time": at(10), "end_time": at(end), "name": "Down", "component": name} for name, end in (("a", 20), ("b", 40))
    ]
    land(tenant, alerts=alerts)
    building.harvest(tenant)
    tenant = configured(tenant, f"maintenance = [{{{between(at(0), at(30))}}}]")
    assert [each.components for each in building.incidents(tenant)] == [["b"]]


def test_an_alert_that_is_still_firing_opens_its_incident_when_maintenance_ends(tenant):
    now = datetime.now(UTC)
    land(tenant, alerts=[{"time": now - timedelta(hours=3), "name": "Down", "component": "a"}])
    building.harvest(tenant)
    tenant = configured(tenant, f"maintenance = [{{{between(now - timedelta(hours=4), now + timedelta(hours=1))}}}]")
    assert building.incidents(tenant) == []
    building.builder(tenant, now=now + timedelta(hours=2)).refresh(GRAPH["incidents"], UNDATED)
    assert [each.components for each in register.stored(tenant)] == [["a"]]


def test_an_incident_with_a_verdict_outlives_a_mute(busy):
    (incident,) = building.incidents(tenant := with_settings(busy, WORDS_ONLY))
    judge(tenant, card_of(tenant, incident.id), "rejected")
    assert building.incidents(configured(tenant, 'mutes = [{component = "db"}]')) == [incident]


def test_a_window_that_ends_before_it_begins_is_refused(tenant):
    with pytest.raises(InputError, match=r"maintenance\.0: `end` must be after `start`"):
        building.incidents(configured(tenant, f"maintenance = [{{{between(at(5), at(0))}}}]"))
