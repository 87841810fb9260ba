"""Seeing and undoing what a tenant has learnt."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, TenantName, out
from resources.config.errors import InputError

if TYPE_CHECKING:
    from observability_assets.learning.standing import Standing

app = typer.Typer(help="See what was learnt from your team, and undo it.", no_args_is_help=True)
AssetName = Annotated[str, typer.Argument(help="A name from `ontoscope learning show`.")]


@app.command()
def show(tenant: TenantName, as_json: AsJson = False) -> None:
    """List what can be learnt, with the version in use and how the last candidate did."""
    from observability_assets.learning.standing import learnt_among, standing
    from observability_assets.registry import GRAPH
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        found = [standing(target, *each) for each in learnt_among(GRAPH).items()]
    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in found]))
        return
    for each in found:
        print_standing(each)


@app.command()
def undo(tenant: TenantName, asset: AssetName) -> None:
    """Stop using the current version, and go back to the one before."""
    _step(tenant, asset, is_back=True)


@app.command()
def redo(tenant: TenantName, asset: AssetName) -> None:
    """Put back the version that was undone."""
    _step(tenant, asset, is_back=False)


def print_standing(standing: "Standing") -> None:
    used = next((each for each in standing.versions if each.id == standing.in_use), None)
    cases = f", learnt from {used.cases:,} cases" if used and used.cases else ""
    state = f"version {used.id} is in use{cases}" if used else "not in use"
    out.print(f"{standing.asset}: {state}.", style="bold")
    lines = [used.trial.summary] if used else []
    lines += [f"Version {each.id} was undone." for each in standing.versions if each.undone]
    if standing.last_trial and standing.last_trial.objection:
        lines.append(standing.last_trial.summary.replace("Held back", "The last candidate was held back", 1))
    for line in lines:
        out.print(f"  {line}", soft_wrap=True)


def _step(tenant: str, asset: str, is_back: bool) -> None:
    from observability_assets import on_demand
    from observability_assets.learning import standing
    from observability_assets.learning.versions import UNDONE
    from observability_assets.registry import GRAPH
    from resources.lake.tenant import open_tenant

    if asset not in (kinds := standing.learnt_among(GRAPH)):
        raise InputError(f"{asset!r} is not something that is learnt; name one of {', '.join(kinds)}")
    with open_tenant(tenant) as target:
        (standing.undo if is_back else standing.redo)(target, asset, kinds[asset])
        on_demand.refresh(target, landed=UNDONE)
        print_standing(standing.standing(target, asset, kinds[asset]))
