"""From landed samples to an explanation. The baseline is minutes 0 to 20, and the window 20 to 25."""

import itertools
import json

import numpy as np
import pytest

from observability_assets import on_demand
from observability_assets.detection.signal import comparison_of
from observability_assets.slices.metrics.explanation import MetricQuestion, explain
from resources.config.errors import InputError
from tests.telemetry import at, land, roll_up, series, window

ZONES, VERSIONS = "abc", ("1", "2")


def labelled(metric, values, component="cart", type_="delta", **labels):
    return series(component, metric, values, type=type_, attributes=json.dumps(labels))


def step(before, during):
    return [before] * 20 + [during] * 5


def grid(metric, level, type_="delta"):
    """`level` gives the values of each zone and version."""
    cells = itertools.product(ZONES, VERSIONS)
    return [row for z, v in cells for row in labelled(metric, level(z, v), type_=type_, zone=z, version=v)]


def asked(tenant, metric, per=None, component="cart", start=20, end=25, baseline=None):
    return explain(tenant, MetricQuestion(component, metric, per, comparison_of(window(start, end), baseline)))


def wheres(found):
    return [each.where for each in found.slices]


def test_a_ratio_is_put_down_to_its_slice_with_levels_and_share(tenant):
    errors = grid("errors", lambda z, v: step(10, 310 if (z, v) == ("b", "2") else 10))
    roll_up(tenant, metrics=errors + grid("requests", lambda z, v: step(1000, 1000)))
    found = asked(tenant, "errors", "requests")
    (only,) = found.slices
    assert only.where == {"zone": "b", "version": "2"}
    assert (only.baseline, only.window, only.share, found.rest.window) == pytest.approx((0.01, 0.31, 1, 0.01))
    assert found.summary == "errors per requests went from 0.01 to 0.06. The change is in version=2, zone=b."
    assert found.baseline_minutes == 20


@pytest.mark.parametrize("type_", ["gauge", "delta", "counter", None])
def test_each_type_of_metric_gives_the_same_levels(tenant, type_):
    def level(zone, version):
        values = step(60, 6 if zone == "c" else 60)
        return values if type_ in ("gauge", "delta") else 5000 + np.cumsum(values)

    roll_up(tenant, metrics=grid("jobs_total", level, type_))
    found = asked(tenant, "jobs_total")
    assert wheres(found) == [{"zone": "c"}]
    assert (found.whole.baseline, found.whole.window) == pytest.approx((360, 252))


def test_a_counter_that_restarts_has_not_changed(tenant):
    def level(zone, version):
        return [(minute - 21 if zone == "a" and minute > 21 else minute + 900) * 60 for minute in range(25)]

    roll_up(tenant, metrics=grid("jobs_total", level, "counter"))
    assert asked(tenant, "jobs_total").verdict == "no_change"


def test_a_counter_that_appears_with_its_first_event_is_counted_from_zero(tenant):
    requests = grid("requests", lambda z, v: np.cumsum(step(500, 500)), "counter")
    errors = labelled("errors", [None] * 20 + [40, 80, 120, 160, 200], type_="counter", zone="b", version="1")
    roll_up(tenant, metrics=requests + errors)
    found = asked(tenant, "errors", "requests")
    assert (wheres(found), found.slices[0].window) == ([{"zone": "b", "version": "1"}], pytest.approx(0.08))


def test_when_everything_moved_alike_no_slice_is_named(tenant):
    roll_up(tenant, metrics=grid("jobs", lambda z, v: np.array(step(20, 80)) * (30 if z == "a" else 1)))
    found = asked(tenant, "jobs")
    assert (found.verdict, found.slices) == ("not_confined", [])


def test_a_label_that_only_says_which_events_failed_is_not_the_answer(tenant):
    rows = []
    for zone in ZONES:
        failed = np.array(step(5, 200 if zone == "a" else 5))
        rows += labelled("requests", 1000 - failed, zone=zone, code="200")
        rows += labelled("requests", failed, zone=zone, code="500") + labelled("errors", failed, zone=zone, code="500")
    roll_up(tenant, metrics=rows)
    for metric in ("errors", 'requests{code="500"}', "requests{code=200}"):
        assert wheres(asked(tenant, metric, "requests")) == [{"zone": "a"}]


def test_a_ratio_that_moved_with_its_mix_is_put_down_to_the_slice_that_grew(tenant):
    requests = grid("requests", lambda z, v: step(100, 1000) if z == "c" else step(1000, 1000))
    errors = grid("errors", lambda z, v: step(50, 500) if z == "c" else step(10, 10))
    roll_up(tenant, metrics=requests + errors)
    (only,) = asked(tenant, "errors", "requests").slices
    assert (only.where, only.changed, only.baseline, only.window) == ({"zone": "c"}, "weight", 0.5, 0.5)


def test_ids_are_not_named_but_a_new_large_customer_among_many_small_ones_is(tenant):
    def event(minute, n, value, customer):
        labels = json.dumps({"request": f"r{minute}-{n}", "customer": customer})
        return {"time": at(minute), "component": "cart", "type": "delta", "value": value, "attributes": labels}

    usual = [event(minute, n, 1, f"c{minute}-{n}") for minute in range(25) for n in range(10)]
    one_request = [event(22, "x", 500, "c22-x")]
    one_customer = [event(minute, f"x{n}", 1, "big") for minute in range(20, 25) for n in range(30)]
    tagged = {"a": usual + one_request, "b": usual + one_customer}
    roll_up(tenant, metrics=[{**row, "metric": name} for name, rows in tagged.items() for row in rows])
    assert (wheres(asked(tenant, "a")), wheres(asked(tenant, "b"))) == ([], [{"customer": "big"}])


def test_a_services_pods_are_slices_and_a_rollout_is_not_a_change(tenant):
    def pod(name, metric, values):
        return series(name, metric, values, type="gauge", service="cart")

    rows = [*pod("cart-a", "heap", step(100.5, 400.5)), *pod("cart-b", "heap", step(100.5, 100.5))]
    for name, values in {"a": step(50.5, None), "b": step(50.5, 50.5), "c": step(None, 50.5)}.items():
        rows += pod(f"cart-{name}", "threads", values)
    roll_up(tenant, metrics=rows)
    assert wheres(asked(tenant, "heap")) == [{"component": "cart-a"}]
    assert asked(tenant, "threads").verdict == "no_change"
    assert asked(tenant, "heap", component="cart-a").verdict == "not_confined"


def test_a_level_below_zero_is_explained(tenant):
    roll_up(tenant, metrics=grid("offset", lambda z, v: step(-3.5, -40.5 if v == "2" else -3.5), "gauge"))
    (only,) = asked(tenant, "offset").slices
    assert (only.where, only.baseline, only.window) == ({"version": "2"}, -10.5, -121.5)


def test_a_fault_that_began_before_the_window_is_left_out_of_the_baseline(tenant):
    roll_up(tenant, metrics=grid("errors", lambda z, v: [10] * 14 + [200 if z == "a" else 10] * 11))
    found = asked(tenant, "errors")
    assert (wheres(found), found.disturbed_minutes, found.slices[0].baseline) == ([{"zone": "a"}], 6, 20)


def test_a_named_baseline_may_be_one_minute_and_come_later(tenant):
    roll_up(tenant, metrics=grid("errors", lambda z, v: step(200 if z == "a" else 10, 10)))
    assert wheres(asked(tenant, "errors", start=3, end=8, baseline=window(22, 23))) == [{"zone": "a"}]


def test_a_metric_that_is_always_zero_has_not_changed(tenant):
    roll_up(tenant, metrics=grid("errors", lambda z, v: step(0, 0)) + grid("requests", lambda z, v: step(9, 9)))
    assert [asked(tenant, "errors", per).verdict for per in (None, "requests")] == ["no_change"] * 2


def test_a_mistake_is_told_what_there_is(tenant):
    roll_up(tenant, metrics=grid("errors", lambda z, v: step(1, 1)) + grid("idle", lambda z, v: step(0, 0)))
    for arguments, message in (
        ({"component": "crat"}, "no component 'crat' has metrics at that time; these do: cart"),
        ({"metric": "eror"}, "cart has no metric 'eror' at that time; it has errors, idle"),
        ({"metric": "errors{zone=x}"}, "zone is a, b, c"),
        ({"metric": "errors{zon=a}"}, "it has component, version, zone"),
        ({"metric": 'errors{zone=~"a"}'}, "cannot read the labels"),
        ({"per": "idle"}, "idle is zero or absent in the baseline"),
        ({"start": 0, "end": 5}, "no metrics in the baseline"),
        ({"start": 40, "end": 45}, "no metrics in the window"),
        ({"start": 400, "end": 405}, "there are no metrics"),
    ):
        with pytest.raises(InputError, match=message):
            asked(tenant, **{"metric": "errors", **arguments})


@pytest.mark.system
def test_what_has_only_landed_is_built_first(tenant):
    land(tenant, metrics=grid("errors", lambda z, v: step(10, 200 if z == "a" else 10)))
    question = MetricQuestion("cart", "errors", None, comparison_of(window(20, 25)))
    assert wheres(on_demand.explanation(tenant, question)) == [{"zone": "a"}]
