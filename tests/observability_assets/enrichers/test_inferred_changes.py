import json
from collections import Counter
from random import Random

import pytest

from observability_assets.enrichers.appearances import appearances
from resources.config.clock import iso
from tests.building import refresh
from tests.telemetry import at, land, line, select, series, span

CHANGES = """SELECT ?name ?kind ?key ?value ?at ?known {
    [] corr:component/ops:name ?name ; code:kind ?kind ; code:attribute ?key ; code:newValue ?value ;
       corr:at ?at ; corr:detectedAt ?known }"""


def seen(*stretches):
    """Each stretch is its minutes, and how often each value is seen in one of them."""
    return {minute: Counter(values) for minutes, values in stretches for minute in minutes}


def found(sightings):
    return [(each.value, each.minute, each.previous, each.is_return) for each in appearances(sightings)]


def inferred(tenant, **tables):
    land(tenant, **tables)
    refresh(tenant, "inferred_changes_graph")
    return select(tenant, CHANGES)


def requests(minutes, **columns):
    """Four a minute."""
    texts = {name: json.dumps(value) for name, value in columns.items()}
    return [
        span(minute + part / 4, "cart", "a", 10, trace=f"{minute} {part} {texts}", **texts)
        for minute in minutes
        for part in range(4)
    ]


def test_a_release_and_its_rollback_are_two_changes():
    sightings = seen((range(20), {"1": 9}), (range(20, 30), {"2": 9}), (range(30, 40), {"1": 9}))
    assert found(sightings) == [("2", 20, "1", False), ("1", 30, "2", True)]


@pytest.mark.parametrize(
    "sightings",
    [
        seen((range(1), {"1": 60}), (range(1, 30), {"1": 60, "2": 60})),
        seen((range(10), {"1": 2, "2": 1}), (range(200, 210), {"1": 2, "2": 1})),
        seen((range(10), {"1": 9}), (range(500, 510), {"2": 9})),
        seen((range(60), {"off": 60}), ([30], {"off": 60, "on": 1})),
        seen(*(([minute], {f"{minute} {n}": 9 for n in range(5)}) for minute in range(60))),
    ],
    ids=["the start of the data", "a quiet gap", "nothing to compare with", "a rare variant", "ids"],
)
def test_seen_for_the_first_time_is_not_new(sightings):
    assert found(sightings) == []


def test_a_variant_that_comes_and_goes_with_its_users_is_new_once():
    assert len(found(seen((range(200), {"off": 50}), (range(30, 200, 20), {"off": 50, "on": 20})))) == 1


def test_a_version_that_changed_during_a_quiet_gap_is_new_when_it_is_first_used():
    assert found(seen((range(30), {"1": 2}), (range(200, 210), {"2": 2}))) == [("2", 200, "1", False)]


def test_steady_splits_in_thin_traffic_are_rarely_taken_for_changes():
    rng = Random(1)

    def split(share):
        return {minute: Counter(rng.choices("ab", [1 - share, share], k=2)) for minute in range(0, 180, 3)}

    assert sum(bool(found(split(share))) for share in (0.02, 0.1, 0.3, 0.5) for _ in range(100)) <= 2


@pytest.mark.parametrize("column", ["resource", "attributes"])
def test_a_new_version_at_an_hours_edge_is_one_change_that_is_known_after_it_happens(tenant, column):
    old, new = ({column: {"service.version": version}} for version in ("1.0", "1.1"))
    changes = inferred(tenant, spans=requests(range(40, 59), **old) + requests(range(59, 65), **new))
    assert changes == [("cart", "deployment", "service.version", "1.1", iso(at(59)), iso(at(60)))]
    assert select(tenant, CHANGES, as_of=at(59.9)) == []
    assert select(tenant, "SELECT DISTINCT ?name { [] harvest:enricher ?name }") == [("inferred_changes",)]


@pytest.mark.parametrize(
    ("key", "is_event"),
    [
        ("feature_flag.variant", True),
        ("feature_flag.result.variant", True),
        ("feature_flag.result.variant", False),
        ("feature_flag.result.value", True),
        ("feature_flag.fast-path", False),
    ],
)
def test_a_flags_new_variant_is_a_change(tenant, key, is_event):
    def evaluated(variant):
        own = {"feature_flag.key": "fast-path", key: variant, "feature_flag.context.id": variant}
        other = {"feature_flag.key": "banner", "feature_flag.variant": "on"}
        events = [{"name": "feature_flag", "attributes": each} for each in (other, own)]
        return {"events": events} if is_event else {"attributes": own}

    spans = requests(range(30), **evaluated("off")) + requests(range(20, 30), **evaluated("on"))
    assert [row[:5] for row in inferred(tenant, spans=spans)] == [("cart", "config", key, "on", iso(at(20)))]
    assert select(tenant, "SELECT ?flag ?old { [] code:flag ?flag ; code:oldValue ?old }") == [("fast-path", "off")]


def test_stagings_version_is_not_productions(tenant):
    def running(environment, version, minutes):
        return requests(minutes, resource={"deployment.environment": environment, "service.version": version})

    spans = running("staging", "2", range(30)) + running("prod", "1", range(20)) + running("prod", "2", range(20, 30))
    assert [(row[0], row[3], row[4]) for row in inferred(tenant, spans=spans)] == [("cart", "2", iso(at(20)))]


def test_logs_show_a_version_too_but_an_exporters_is_not_its_subjects(tenant):
    def resource(name, minute):
        return json.dumps({"service.name": name, "service.version": "1" if minute < 20 else "2"})

    logs = [line(n, "mail", "sent", service="mail", resource=resource("mail", n)) for n in range(30)]
    metrics = series("db", "cpu", [1] * 30, service="db")
    metrics = [{**row, "resource": resource("collector", n)} for n, row in enumerate(metrics)]
    assert [row[0] for row in inferred(tenant, logs=logs, metrics=metrics)] == ["mail"]
