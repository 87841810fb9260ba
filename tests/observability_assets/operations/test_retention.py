from observability_assets.enrichers.coverage import of_record
from observability_assets.operations.retention import expire
from tests import building
from tests.telemetry import at, configured, prepare_for_ranking, window

DAY = 1440


def test_retention_is_off_by_default_and_then_forgets_old_hours_but_not_their_incidents(tenant):
    alerts = [{"time": at(minute), "end_time": at(minute + 5), "name": "Down"} for minute in (0, 1.5 * DAY)]
    prepare_for_ranking(tenant, alerts=alerts)
    incidents = building.incidents(tenant)
    assert (expire(tenant), len(incidents)) == (0, 2)
    tenant = configured(tenant, "retention_days = 1")
    assert (expire(tenant), tenant.hours()) == (1, [at(1.5 * DAY)])
    assert building.incidents(tenant) == incidents
    assert of_record(tenant, "alerts", window(0, 60)).status == "missing"
    assert of_record(tenant, "alerts", window(1.5 * DAY, 1.5 * DAY + 60)).status == "ok"
