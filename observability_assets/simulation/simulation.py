"""Writes a scenario's simulated telemetry as the tables that a user would bring."""

from pathlib import Path

import polars as pl

from observability_assets.simulation import gauges, record
from observability_assets.simulation.requests import Traffic
from observability_assets.simulation.scenario import LENGTH, Scenario

# The same for every fault.
RUNBOOKS = Path(__file__).with_name("runbooks")


def write_telemetry(scenario: Scenario, folder: Path) -> dict[str, Path]:
    traffic = Traffic(scenario)
    tables = {"spans": traffic.spans, "logs": traffic.logs, "metrics": list(gauges.metrics(scenario))}
    folder.mkdir(parents=True, exist_ok=True)
    for name, parts in tables.items():
        rows = pl.concat(parts, how="vertical_relaxed").filter(pl.col("time") < LENGTH.total_seconds())
        time = scenario.start + pl.duration(microseconds=(pl.col("time") * 1e6).cast(pl.Int64))
        rows.with_columns(time=time).write_parquet(folder / f"{name}.parquet")
    return {name: folder / f"{name}.parquet" for name in tables}


def write_record(scenario: Scenario, folder: Path) -> dict[str, Path]:
    """By format."""
    tables = {
        "catalogue": record.catalogue(),
        "changes": record.changes(scenario),
        "alerts": record.alerts(scenario),
        "chat": record.chat(scenario),
    }
    for name, rows in tables.items():
        pl.DataFrame(list(rows)).write_csv(folder / f"{name}.csv")
    (folder / "postmortem.md").write_text(record.postmortem(scenario), encoding="utf-8")
    return {name: folder / f"{name}.csv" for name in tables} | {"markdown": folder / "postmortem.md"}
