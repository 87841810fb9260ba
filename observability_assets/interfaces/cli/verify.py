import json
from dataclasses import asdict
from typing import Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, out, printable
from resources.config.errors import InputError


def verify(
    tenant: Annotated[str | None, typer.Option(help="Only this tenant.")] = None,
    mend: Annotated[bool, typer.Option("--mend", help="Rebuild what is damaged, and the indexes.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check every stored file against its hash."""
    from observability_assets.operations import repair
    from resources.lake.home import open_home
    from resources.lake.tenant import open_lake
    from resources.telemetry import audit

    home, outcome = open_home(), repair.VerifyReport()
    # This opens the state database, or says why it cannot.
    audit.latest(home, 1)
    if mend:
        home.store.restore()
    with open_lake(home) as lake:
        for name in [tenant] if tenant else home.tenants():
            repair.verify_tenant(lake.tenant(name), mend, outcome)
    if as_json:
        print(json.dumps(asdict(outcome)))
    else:
        for file, way_out in outcome.damaged.items():
            out.print(printable(f"{file} is damaged: {way_out}"), soft_wrap=True)
        done = f" Mended: {len(outcome.mended)}. Leftovers deleted: {outcome.leftovers}." if mend else ""
        out.print(f"Damaged files: {len(outcome.damaged)}.{done}")
    if outcome.damaged:
        raise InputError(f"{next(iter(outcome.damaged))} is damaged")
