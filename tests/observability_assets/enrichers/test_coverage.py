from observability_assets.enrichers.coverage import coverage
from tests.telemetry import land, line, roll_up, series, window


def statuses(tenant, *windows):
    return {record.source: (record.status, record.note) for record in coverage(tenant, *windows)}


def test_each_source_says_how_much_of_the_window_it_has(tenant):
    roll_up(tenant, metrics=series("web", "cpu", [1] * 12, every=5), logs=[line(9, "web", "up")])
    found = statuses(tenant, window(0, 60))
    assert [found[source] for source in ("metrics", "logs", "spans")] == [
        ("ok", ""),
        ("partial", "no rows for 50 minutes"),
        ("missing", "no rows"),
    ]


def test_a_source_with_no_baseline_is_partial(tenant):
    roll_up(tenant, metrics=series("web", "cpu", [1] * 5))
    assert statuses(tenant, window(0, 5), window(-60, 0))["metrics"] == ("partial", "no baseline to compare with")


def test_rows_that_only_landed_make_their_source_partial(tenant):
    roll_up(tenant, metrics=series("web", "cpu", [1] * 5))
    land(tenant, metrics=series("db", "cpu", [1] * 5))
    assert statuses(tenant, window(0, 5))["metrics"][0] == "partial"
