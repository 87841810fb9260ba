from observability_assets.incidents import register
from tests.telemetry import at, roll_up, series, sweep_hours


def incidents_after(tenant, metrics):
    roll_up(tenant, metrics=metrics)
    sweep_hours(tenant)
    return register.refresh(tenant)


def test_trouble_across_an_hour_boundary_is_one_incident_and_later_trouble_another(tenant):
    db = series("db", "cpu", [4] * 57 + [90] * 6 + [4] * 30 + [90] * 3)
    first, second = incidents_after(tenant, db + series("web", "cpu", [4] * 59 + [40] * 3 + [4] * 34))
    assert (first.start, first.status, first.components) == (at(57), "resolved", ["db", "web"])
    assert at(63) <= first.end <= at(66)
    assert (second.start, second.status, second.end) == (at(93), "open", None)


def test_a_calm_hour_has_no_incident(tenant):
    assert incidents_after(tenant, series("db", "cpu", [4, 5] * 30)) == []


def test_an_incident_keeps_its_id_when_late_data_moves_its_start(tenant):
    (before,) = incidents_after(tenant, series("db", "cpu", [4] * 30 + [90] * 3))
    (after,) = incidents_after(tenant, series("web", "cpu", [4] * 28 + [90] * 5))
    assert (after.id, before.start, after.start) == (before.id, at(30), at(28))
