import json
from pathlib import Path
from typing import Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, TenantName, checked_encoding, err, printable, progress
from resources.config.clock import parse_time, zone_named


def ingest(
    tenant: TenantName,
    format_name: Annotated[
        str, typer.Option("--format", help="Such as spans, logs, metrics or changes. A wrong one lists all.")
    ],
    paths: Annotated[list[Path], typer.Argument(help="Files or folders, plain or gzip.")],
    timezone: Annotated[
        str | None, typer.Option(help="The zone of times that name none, such as Europe/Paris.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="The files' text encoding, such as cp1252 or utf-16.")] = "utf-8",
    at: Annotated[
        str | None, typer.Option(help="When a Kubernetes snapshot was taken. The default is the latest time in it.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Land files in the lake, and materialize every hour that they touch."""
    from observability_assets.operations import ingestion
    from resources.lake.home import open_home
    from resources.lake.tenant import open_lake
    from resources.sources.reading import ReadOptions

    with open_lake(open_home()) as lake, progress() as bars:
        target = lake.tenant_to_fill(tenant)
        options = ReadOptions(
            zone_named(timezone),
            checked_encoding(encoding),
            target.settings,
            parse_time(at) if at is not None else None,
        )
        done = ingestion.ingest(target, {format_name: paths}, options, bars)
    if done.first_reject:
        err.print(
            f"Rejected rows: {done.rejected:,}. The first is {printable(done.first_reject)}. "
            f"`ontoscope rejects --tenant {tenant}` lists them.",
            soft_wrap=True,
        )
    if as_json:
        print(json.dumps({name: getattr(done, name) for name in ("rows", "duplicates", "rejected", "hours")}))
    else:
        rows = ", ".join(f"{table} {count:,}" for table, count in done.rows.items())
        print(f"New rows: {rows}. Duplicates: {done.duplicates:,}. Rejected: {done.rejected:,}. Hours: {done.hours:,}.")


def rejects(tenant: TenantName, as_json: AsJson = False) -> None:
    """List the rows that ingest rejected, with file, line and reason."""
    import polars as pl

    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        files = [*map(target.home.store.fetch, target.home.store.files(target.rejects_folder, "*.parquet"))]
    for file in files:
        for rows in pl.scan_parquet(file, glob=False).collect_batches():
            for row in rows.to_dicts():
                print(json.dumps(row) if as_json else printable("{file}, line {line}: {reason}".format(**row)))
    if not files:
        err.print("No rows have been rejected.")
