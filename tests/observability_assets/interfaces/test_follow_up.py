from datetime import UTC, datetime

from observability_assets.enrichers.coverage import of_record
from observability_assets.interfaces.web import follow_up
from resources.config.clock import HOUR, Window, floor
from tests.telemetry import land, line


def test_a_sender_counts_as_watched_only_for_a_while_after_it_was_last_heard(home, tenant, monkeypatch):
    began = floor(datetime.now(UTC), HOUR) - 20 * HOUR
    clock = type("Clock", (), {"now": staticmethod(lambda zone: now)})
    monkeypatch.setattr(follow_up, "datetime", clock)
    land(tenant, logs=[line(0, "web", "hello")])
    following = follow_up.FollowUp(home)
    for hour in range(13):
        now = began + (hour + 0.5) * HOUR
        if hour in (0, 11):
            following.on_rows("shop", "alerts")
        following.catch_up()
    hours = (Window(began + hour * HOUR, began + (hour + 1) * HOUR) for hour in range(13))
    assert [of_record(tenant, "alerts", each).status for each in hours] == ["ok"] * 6 + ["missing"] * 5 + ["ok"] * 2


def test_a_deleted_tenant_holds_up_no_other(home, tenant):
    land(tenant, logs=[line(0, "web", "hello")])
    following = follow_up.FollowUp(home)
    for name in ("deleted", "shop"):
        following.on_rows(name, "changes")
    following.catch_up()
    assert "changes" in [each.table for each in tenant.undated.manifest().watches]
