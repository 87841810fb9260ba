from datetime import UTC, datetime

from observability_assets.incidents import finding
from resources.config.clock import MINUTE, floor
from tests import building
from tests.telemetry import at, land, roll_up, series, sweep_hours


def incidents_after(tenant, metrics):
    roll_up(tenant, metrics=metrics)
    sweep_hours(tenant)
    return building.incidents(tenant)


def test_trouble_across_an_hour_boundary_is_one_incident_and_later_trouble_another(tenant):
    db = series("db", "cpu", [4] * 57 + [90] * 6 + [4] * 30 + [90] * 3)
    first, second = incidents_after(tenant, db + series("web", "cpu", [4] * 59 + [40] * 3 + [4] * 34))
    assert (first.start, first.status, first.components) == (at(57), "resolved", ["db", "web"])
    assert at(63) <= first.end <= at(66)
    assert (second.start, second.status, second.end) == (at(93), "resolved", at(96))


def test_trouble_in_the_latest_minutes_is_open_and_closes_when_no_more_data_comes(tenant, monkeypatch):
    shift = floor(datetime.now(UTC), MINUTE) - at(33)
    rows = [{**row, "time": row["time"] + shift} for row in series("db", "cpu", [4] * 30 + [90] * 3)]
    (before,) = incidents_after(tenant, rows)
    monkeypatch.setattr(finding, "MAX_DELAY", -30 * MINUTE)
    (after,) = building.incidents(tenant)
    assert (before.status, before.end) == ("open", None)
    assert (after.id, after.status, after.end) == (before.id, "resolved", at(33) + shift)


def test_refreshing_from_the_changed_hours_gives_what_refreshing_all_would(tenant):
    incidents_after(tenant, series("db", "cpu", ([4] * 170 + [90] * 4) * 2))
    land(
        tenant,
        metrics=[{**row, "time": row["time"] + 400 * MINUTE} for row in series("db", "cpu", [4] * 30 + [90] * 3)],
    )
    building.refresh(tenant, "signals")
    in_part = building.incidents(tenant)
    with tenant.undated.editing() as manifest:
        del manifest.builds["incidents"]
    assert [each.start for each in in_part] == [at(170), at(344), at(430)]
    assert building.incidents(tenant) == in_part


def test_a_calm_hour_has_no_incident(tenant):
    assert incidents_after(tenant, series("db", "cpu", [4, 5] * 30)) == []


def test_an_incident_keeps_its_id_when_late_data_moves_its_start(tenant):
    (before,) = incidents_after(tenant, series("db", "cpu", [4] * 30 + [90] * 3))
    (after,) = incidents_after(tenant, series("web", "cpu", [4] * 28 + [90] * 5))
    assert (after.id, before.start, after.start) == (before.id, at(30), at(28))
