import json
from typing import Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, TenantName, out, print_table, window_from
from resources.config.clock import iso

MAX_SHOWN = 100


def anomalies(
    tenant: TenantName,
    start: Annotated[str | None, typer.Option(help="Only those from this time…")] = None,
    end: Annotated[str | None, typer.Option(help="…until this one.")] = None,
    as_json: AsJson = False,
) -> None:
    """List what was unusual in each series, whether or not it opened an incident."""
    period = window_from(start, end, "--start and --end")

    from observability_assets import on_demand
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        found = on_demand.anomalies(target, period)
    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in found]))
        return
    rows = [
        {"Start": iso(each.start), "End": iso(each.end), "On": each.component, "What": each.summary}
        for each in found[-MAX_SHOWN:]
    ]
    if not rows:
        out.print("No anomalies.")
        return
    print_table(rows)
    if len(rows) < len(found):
        out.print(f"These are the latest of {len(found):,}. Give --start and --end, or --json, for the others.")
