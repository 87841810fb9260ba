"""Two hours of a small shop as files, and all that comes of them, for comparing one home with another."""

import polars as pl

from observability_assets.detection import sweep
from observability_assets.lake.tables import TABLES
from observability_assets.ranking import hourly
from observability_assets.rollups import rollups
from resources.graph.named import FACTS_SUFFIX
from tests.telemetry import at, call, land_file, line, select, series

# When a graph was loaded is the one thing that may differ.
QUADS = """SELECT ?g ?s ?p ?o { GRAPH ?g { ?s ?p ?o }
    FILTER (?g != <urn:ontoscope:ontology> && ?p NOT IN (prov:startedAtTime, prov:endedAtTime)) }"""


def files_in(folder, culprit="db"):
    """The culprit's CPU soars at minute 61, just after the second hour begins, and its calls slow down."""
    minutes = range(45, 66)
    tables = {
        "spans": [each for n in minutes for each in call(n, "web", culprit, work_ms=900 if n > 60 else 10)],
        "metrics": series(culprit, "cpu", [None] * 45 + [4] * 16 + [95] * 5),
        "logs": [line(n, culprit, "fine") for n in minutes],
        "alerts": [{"time": at(62), "end_time": at(65), "name": "Slow", "component": "web"}],
    }
    folder.mkdir(exist_ok=True)
    for table, rows in tables.items():
        pl.DataFrame(rows).write_csv(folder / f"{table}.csv")
    return {table: folder / f"{table}.csv" for table in tables}


def landed(tenant, files):
    for table, path in files.items():
        land_file(tenant, table, path)
    return tenant


def outcome(tenant):
    names = [*TABLES, *(each.name for each in rollups.ROLLUPS), sweep.DATASET]
    tables = {name: pl.read_parquet(files).rows() for name in names if (files := tenant.files(name, tenant.hours()))}
    rankings = [answer for hour in tenant.hours() for answer in hourly.read(tenant, hour)]
    assert rankings
    assert tenant.file("signals" + FACTS_SUFFIX, tenant.hours()[-1])
    return {"tables": tables, "graph": select(tenant, QUADS), "rankings": rankings}
