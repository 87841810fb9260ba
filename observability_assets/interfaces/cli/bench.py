"""Benchmarks."""

import json
from typing import Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, err, out, print_table

app = typer.Typer(help="Measure this machine. Nothing is left in the home.", no_args_is_help=True)
_SIDES = {"ours": "Ours", "duckdb": "DuckDB", "baseline": "Baseline", "decode": "Decode"}


@app.command()
def replay(
    tenant: Annotated[str | None, typer.Option(help="Replay this tenant's lake, in place of simulated data.")] = None,
    seconds: Annotated[float, typer.Option(min=0.01, max=600, help="How long each figure is measured for.")] = 1,
    rate: Annotated[int, typer.Option(min=1, help="The events a second to project for.")] = 38_000_000,
    as_json: AsJson = False,
) -> None:
    """Replay row groups through the minute rollups, beside plain DuckDB and decoding alone."""
    from observability_assets.bench import contest
    from observability_assets.bench.load import TABLES
    from resources.lake.home import open_home
    from resources.lake.tenant import open_lake

    with open_lake(open_home()) as lake:
        found = contest.run(lake.home, lake.tenant(tenant) if tenant else None, seconds, rate, err.print)
    if as_json:
        print(json.dumps(found))
        return
    print_table(
        [
            {
                "Million a second": f"{table} (simulated)" if found[table]["simulated"] else table,
                "Workers": str(each["workers"]),
                **{title: f"{each[side] / 1e6:.2f}" for side, title in _SIDES.items()},
                "Ours to DuckDB": f"{each['ours'] / each['duckdb']:.1f}×",
            }
            for table in TABLES
            for each in found[table]["by_workers"]
        ]
    )
    out.print(
        "A projection, not a measurement. Rolling up {events_a_second:,} spans a second would take "
        "{machines_for_parquet:,} of this machine if they arrive as Parquet, and {machines_for_json:,} if as JSON. "
        "At this data's ratio they would condense to {triples_a_second:,} triples a second.".format(
            **found["projection"]
        )
    )


@app.command()
def pipeline(
    spans: Annotated[
        int, typer.Option(min=10_000, help="In the hour, with a log line for each 10 and a series for each 200.")
    ] = 2_000_000,
    as_json: AsJson = False,
) -> None:
    """Take a simulated hour from files to an answer, and give each stage's time and peak memory."""
    from observability_assets.bench import pipeline
    from observability_assets.bench.load import Load
    from resources.lake.home import open_home

    found = pipeline.run(open_home(), Load(spans), err.print)
    if as_json:
        print(json.dumps(found))
        return
    out.print("Simulated: {spans:,} spans, {logs:,} log lines and {series:,} series.".format(**found["simulated"]))
    print_table(
        [
            {"Stage": row["stage"], "Seconds": f"{row['seconds']:.2f}", "Peak MiB": f"{row['peak_mib']:,}"}
            for row in found["stages"]
        ]
    )
    whole, dagster = found["harvest_seconds"], found["dagster_seconds"]
    total, floor = found["total_seconds"], found["floor_seconds"]
    out.print(f"From the files to the ranking took {total:.1f} s. Only copying them to Parquet takes {floor:.1f} s.")
    out.print(f"The harvest took {whole:.1f} s, of which Dagster {dagster:.1f} s ({dagster / whole:.0%}).")
    out.print(f"Likeliest cause: {found['likeliest_cause'] or 'none'}")
