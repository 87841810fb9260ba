import polars as pl
import pyarrow.parquet as pq
import pytest

from observability_assets.lake import pieces
from observability_assets.lake.tables import TABLES
from observability_assets.registry import GRAPH
from observability_assets.rollups import grouping, joining, numbering, rollups, streaming, tallies
from resources.lake import database
from tests.building import builder
from tests.telemetry import T0, at, call, line, roll_up, series, span, window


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
    assert rows == [("", False, 1), ("ERROR order # lost", True, 2)]


@pytest.mark.parametrize(
    ("level", "message", "is_error"),
    [
        ("crit", "all is well", True),
        ("info", "FATAL error", False),
        (None, "SEVERE: no room", True),
        (None, "WARN request failed", False),
        (None, "Request Timed Out", True),
        (None, "level=info msg=failed", False),
        (None, "terrors", False),
    ],
)
def test_a_stated_level_decides_and_otherwise_the_words_do(tenant, level, message, is_error):
    roll_up(tenant, logs=[line(0, "web", message, level=level or ""), line(0, "db", "fine", level="")])
    assert rollups.read(rollups.LOG_MINUTES, tenant, window(0, 1))["is_error"].to_list() == [False, is_error]


@pytest.mark.parametrize("dense", [1 << 20, 16], ids=["few keys", "many keys"])
def test_a_tally_over_many_row_groups_is_what_sql_gives(tenant, tmp_path, monkeypatch, dense):
    monkeypatch.setattr(grouping, "DENSE", dense)
    events = tenant.db.frame(
        """SELECT make_timestamptz(range * 200000) AS time, 'c' || hash(range, 1) % 7 AS component,
            nullif('s' || hash(range, 2) % 2, 's0') AS service, NULL::VARCHAR AS node, 'm' || range % 3 AS metric,
            nullif(hash(range, 3) % 5, 0)::BIGINT ** 3 * 3000000 AS value,
            node AS location, node AS unit, node AS type, 'x' || range % 2 AS series
            FROM range(3000)"""
    )
    events.write_parquet(path := tmp_path / "events.parquet", row_group_size=70)
    tenant.db.bind("events", events)
    expected = tenant.db.frame(
        """SELECT us // 60000000, component, service, node, location, metric, series, unit, type,
            count(*), avg(value), max(value), arg_max(value, time), max(us)
        FROM (SELECT epoch_us(time) AS us, * FROM events) WHERE us >= 250e6 AND us < 570e6 AND value NOT NULL
        GROUP BY ALL ORDER BY ALL NULLS FIRST"""
    )
    parts = list(streaming.minutes(tallies.METRICS, [path], TABLES["metrics"].schema, (250_000_000, 570_000_000)))
    assert (len(parts) > 2, pl.concat(parts).rows()) == (True, expected.rows())


@pytest.mark.parametrize(
    "rollup",
    [each for each in rollups.ROLLUPS if each.name in joining.NAMES],
    ids=lambda each: each.name,
)
def test_an_hour_that_is_joined_in_slices_comes_out_the_same(tenant, monkeypatch, rollup):
    monkeypatch.setattr(database, "ROWS_A_GROUP", 10)
    # Some calls end a minute after they begin, and one is taken from a queue five minutes later.
    spans = [each for n in range(60) for each in call(n / 3, "web", "db", work_ms=20_000, wire_ms=19_999 - n)]
    spans += [span(2, "web", "sent", 5, trace="t"), span(7, "mail", "taken", 5, "sent", trace="t")]
    roll_up(tenant, spans=spans, logs=[line(0, "db", "hello", trace_id="web db 0.0", span_id="c")])
    whole = rollups.read(rollup, tenant, window(0, 60))
    monkeypatch.setattr(joining, "SPANS_A_SLICE", 10)
    monkeypatch.setattr(joining, "_waiting", {})
    builder(tenant, rebuild=True).materialize(GRAPH[rollup.name], T0)
    assert pq.read_metadata(tenant.file(rollup.name, T0)).num_row_groups > 10
    assert rollups.read(rollup, tenant, window(0, 60)).rows() == whole.rows()


def test_spans_are_linked_once_for_the_three_rollups(tenant, monkeypatch):
    read, spans_in = [], numbering.spans_in
    monkeypatch.setattr(numbering, "spans_in", lambda group, known: read.append(group.rows) or spans_in(group, known))
    roll_up(tenant, spans=call(1, "web", "cart"))
    assert read == [3]


def test_an_open_hour_is_extended_to_what_a_rebuild_gives(tenant, monkeypatch):
    monkeypatch.setattr(pieces, "ROWS_A_PIECE", 12)
    names = [each.name for each in GRAPH if each.group == "rollups" and each.name != "pod_minutes"]

    def arrive(minutes, logged):
        spans = [each for n in minutes for each in call(n + 0.9, "web", "db", work_ms=9000)]
        samples = [{"time": at(n), "component": "db", "metric": "cpu", "value": n} for n in minutes]
        logs = [line(logged, "db", "failed", trace_id=f"web db {logged + 0.9}", span_id="c")]
        roll_up(
            tenant, spans=[each | {"attributes.service.version": "2"} for each in spans], logs=logs, metrics=samples
        )

    arrive(range(50), logged=0)
    starts, build = {}, rollups.build
    monkeypatch.setattr(
        rollups, "build", lambda *given: starts.update({given[0].name: given[2].start}) or build(*given)
    )
    arrive([50], logged=50)
    assert all(starts[name] >= at(40) for name in ("span_minutes", "call_edges", "metric_minutes"))
    for minutes, logged in (([51], 20), ([30.5], 51)):
        arrive(minutes, logged)
        assert at(15) < starts["span_shapes"] <= at(min(*minutes, logged))
    extended = [pl.read_parquet(tenant.file(name, T0)).rows() for name in names]
    for name in names:
        builder(tenant, rebuild=True).materialize(GRAPH[name], T0)
    assert [pl.read_parquet(tenant.file(name, T0)).rows() for name in names] == extended


def test_a_span_counts_in_the_minute_in_which_it_ends(tenant):
    roll_up(tenant, spans=[span(0.9, "web", "a", 12_000), span(1, "web", "b", 2000, status="error")])
    rows = rollups.read(rollups.SPAN_MINUTES, tenant, window(1, 2))
    assert rows.select("spans", "failed", "mean_us", "max_us").rows() == [(2, 1, 7e6, 12_000_000)]
