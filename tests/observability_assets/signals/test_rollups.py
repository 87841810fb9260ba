from observability_assets.signals import rollups
from tests.telemetry import call, line, roll_up, series, span, window


def test_time_is_split_between_the_services_and_the_wire(tenant):
    roll_up(tenant, spans=call(1, "web", "cart", work_ms=30, wire_ms=7))
    edges = rollups.read(rollups.CALL_EDGES, tenant, window(0, 60))
    assert edges.select("caller", "callee", "calls", "gap_us").rows() == [("web", "cart", 1, 7000)]
    own = dict(rollups.read(rollups.OPERATION_MINUTES, tenant, window(0, 60)).select("operation", "self_us").rows())
    assert own == {"serve": 5000, "call cart": None, "answer": 30_000}


def test_overlapping_children_are_not_subtracted_twice(tenant):
    roll_up(tenant, spans=[span(1, "web", "p", 50), *(span(1, "web", c, 40, "p", operation="part") for c in "xy")])
    own = dict(rollups.read(rollups.OPERATION_MINUTES, tenant, window(0, 60)).select("operation", "self_us").rows())
    assert own["work"] == 10_000


def test_a_call_across_an_hour_boundary_is_one_edge(tenant):
    roll_up(tenant, spans=[span(59.9, "web", "a", 20_000, trace="t"), span(60.1, "cart", "b", 5, "a", trace="t")])
    assert rollups.read(rollups.CALL_EDGES, tenant, window(0, 120))["calls"].to_list() == [1]


def test_a_windows_partial_minutes_hold_only_its_own_samples(tenant):
    roll_up(tenant, metrics=series("web", "cpu", range(12), every=0.25))
    assert rollups.read(rollups.METRIC_MINUTES, tenant, window(0.5, 2.25))["mean"].to_list() == [2.5, 5.5, 8]


def test_lines_that_differ_only_in_numbers_share_a_pattern(tenant):
    roll_up(tenant, logs=[line(0, "web", f"ERROR order {n} lost") for n in (7, 81)] + [line(0, "web", "INFO no error")])
    rows = rollups.read(rollups.LOG_MINUTES, tenant, window(0, 1)).select("pattern", "is_error", "lines").rows()
    assert rows == [("ERROR order # lost", True, 2), ("INFO no error", False, 1)]
