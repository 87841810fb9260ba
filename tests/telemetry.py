"""Small made-up telemetry, and the shortest real path from it to rollups."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from observability_assets.detection.detectors import detect
from observability_assets.detection.signal import comparison_of
from observability_assets.detection.telemetry import Telemetry
from observability_assets.investigation import live
from observability_assets.lake import deliveries, landing, polling
from observability_assets.lake.tables import TABLES
from observability_assets.registry import GRAPH
from resources import sources
from resources.config.clock import HOUR, Window, floor
from resources.graph.named import all_graphs
from resources.graph.store import GraphStore
from resources.lake.home import open_home
from resources.lake.tenant import Tenant
from resources.sources.reading import ReadOptions
from tests.building import materialize, places_of, refresh

RECORD = ("topology", "changes", "inferred_changes", "alerts", "chat", "reports", "usage")
# Recent, so that it is among Dagster's partitions.
T0 = floor(datetime.now(UTC) - timedelta(days=2), HOUR)


def at(minutes):
    return T0 + timedelta(minutes=minutes)


def window(start, end):
    return Window(at(start), at(end))


def series(component, metric, values, every=1, **columns):
    return [
        {"time": at(n * every), "component": component, "metric": metric, "value": float(value), **columns}
        for n, value in enumerate(values)
        if value is not None
    ]


def span(minute, component, span_id, ms, parent=None, trace=None, operation="work", **columns):
    return {
        "time": at(minute),
        "component": component,
        "trace_id": trace or f"trace at {minute}",
        "span_id": span_id,
        "parent_id": parent,
        "operation": operation,
        "duration_ms": float(ms),
        **columns,
    }


def call(minute, caller, callee, work_ms=10, wire_ms=1, status="ok"):
    """The caller's server and client spans, and the callee's server span."""
    trace = f"{caller} {callee} {minute}"
    return [
        span(minute, caller, "a", work_ms + wire_ms + 5, None, trace, "serve", status=status),
        span(minute, caller, "b", work_ms + wire_ms, "a", trace, f"call {callee}", status=status),
        span(minute, callee, "c", work_ms, "b", trace, "answer", status=status),
    ]


def line(minute, component, message, **columns):
    return {"time": at(minute), "component": component, "message": message, **columns}


def land_file(tenant, format_name, path, **options):
    options = ReadOptions(settings=tenant.settings, **options)
    return landing.land(tenant, sources.readings(format_name, [path], options), options)


def land(tenant, **tables):
    with tempfile.TemporaryDirectory() as folder:
        for table, rows in tables.items():
            pl.DataFrame(rows, infer_schema_length=None).write_parquet(path := Path(folder) / f"{table}.parquet")
            land_file(tenant, table, path)


def stored(tenant, table):
    refresh(tenant, table)
    return pl.read_parquet(tenant.files(table, places_of(tenant, GRAPH[table])))


def roll_up(tenant, **tables):
    land(tenant, **tables)
    refresh(tenant, *TABLES, *(each.name for each in GRAPH if each.group == "rollups"))


def prepare_for_ranking(tenant, **tables):
    roll_up(tenant, **tables)
    refresh(tenant, "catalogue_graph", *(f"{name}_graph" for name in RECORD))


def sweep_hours(tenant):
    refresh(tenant, "signals")


def investigated(tenant, incident_id):
    """With no model, even if one is set."""
    for name in ("evidence_bundle", "investigation"):
        materialize(tenant, name, incident_id, gateway_for=lambda _: None)
    return live.stored(tenant, incident_id)


def configured(tenant, toml):
    (tenant.home.path / "ontoscope.toml").write_text(f"[tenants.{tenant.name}]\n{toml}")
    return Tenant(tenant.name, open_home(), tenant.db)


def land_texts(tenant, format_name, files):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            (Path(folder) / name).parent.mkdir(parents=True, exist_ok=True)
            (Path(folder) / name).write_text(text if isinstance(text, str) else json.dumps(text))
        return land_file(tenant, format_name, Path(folder))


def graph_of(tenant, as_of=None):
    return GraphStore(all_graphs(tenant, tenant.hours()), as_of)


def select(tenant, sparql, as_of=None):
    return sorted(graph_of(tenant, as_of).rows(sparql))


def signals_in(tenant, start, end, baseline=None):
    comparison = comparison_of(window(start, end), baseline)
    return detect(Telemetry(tenant, [comparison.baseline, comparison.window]), comparison)


def with_source(tenant, kind, **settings):
    lines = (f"{name} = {value if name == 'queries' else json.dumps(value)}" for name, value in settings.items())
    return configured(tenant, f"[tenants.{tenant.name}.sources.{kind}]\n" + "\n".join(lines))


def poll(tenant, hour=None):
    """Poll an hour, by default the open one, and land all that it brings. Returns the first source's outcome."""
    polls = polling.poll(tenant, tenant.partition(hour or floor(datetime.now(UTC), HOUR)))
    for each in tenant.hours():
        deliveries.collect(tenant, tenant.partition(each))
    return next(((each.status, each.note) for each in polls.values()), None)
