"""Writes a scenario's synthetic telemetry as the tables that a user would bring."""

from pathlib import Path

import polars as pl

from observability_assets.demo import gauges
from observability_assets.demo.requests import Traffic
from observability_assets.demo.scenario import LENGTH, Scenario


def write_telemetry(scenario: Scenario, folder: Path) -> dict[str, Path]:
    traffic = Traffic(scenario)
    tables = {"spans": traffic.spans, "logs": traffic.logs, "metrics": list(gauges.metrics(scenario))}
    folder.mkdir(parents=True, exist_ok=True)
    for name, parts in tables.items():
        rows = pl.concat(parts, how="vertical_relaxed").filter(pl.col("time") < LENGTH.total_seconds())
        time = scenario.start + pl.duration(microseconds=(pl.col("time") * 1e6).cast(pl.Int64))
        rows.with_columns(time=time).write_parquet(folder / f"{name}.parquet")
    return {name: folder / f"{name}.parquet" for name in tables}
