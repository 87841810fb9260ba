"""Acting on one incident."""

import getpass
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from observability_assets.interfaces.cli.card import IncidentId
from observability_assets.interfaces.cli.terminal import AsJson, TenantName, out, print_table, printable

if TYPE_CHECKING:
    from observability_assets.incidents.history import Action
    from observability_assets.investigation.follow_up.log import Exchange

app = typer.Typer(help="Act on an incident, ask about it, and read what people have done to it.", no_args_is_help=True)
By = Annotated[str | None, typer.Option(help="Who does it. By default, this user.")]


@app.command()
def history(tenant: TenantName, incident: IncidentId, as_json: AsJson = False) -> None:
    """List all that people have done to it, verdicts included."""
    from observability_assets import on_demand
    from observability_assets.feedback.standing import standing_of
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        events = standing_of(target, on_demand.incident(target, incident)).events
    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in events]))
        return
    print_table(
        [
            {
                "Entry": each.id + (" (undone)" if each.undone else ""),
                "At": f"{each.at:%Y-%m-%d %H:%M}",
                "What": f"{each.by} {each.summary}" + (f": {each.text}" if each.text else ""),
                "Notes": "; ".join(f"{kind}: {text}" for kind, texts in each.notes for text in texts),
            }
            for each in events
        ]
    )


@app.command()
def acknowledge(tenant: TenantName, incident: IncidentId, by: By = None) -> None:
    """Say that you are on it."""
    _act(tenant, incident, by, "acknowledge")


@app.command()
def assign(tenant: TenantName, incident: IncidentId, assignee: str, by: By = None) -> None:
    """Hand it to a person or a team."""
    _act(tenant, incident, by, "assign", assignee)


@app.command()
def note(tenant: TenantName, incident: IncidentId, text: str, by: By = None) -> None:
    """Add a note."""
    _act(tenant, incident, by, "note", text)


@app.command()
def merge(tenant: TenantName, incident: IncidentId, other: str, by: By = None) -> None:
    """Merge the incident with the id OTHER into it."""
    _act(tenant, incident, by, "merge", other)


@app.command()
def split(tenant: TenantName, incident: IncidentId, members: list[str], by: By = None) -> None:
    """Make a new incident of some of its members, such as 'DiskFull on db' or 'signals on cart'."""
    _act(tenant, incident, by, "split", members=members)


@app.command()
def close(tenant: TenantName, incident: IncidentId, by: By = None) -> None:
    """Close it, although an alert is still firing or the trouble goes on."""
    _act(tenant, incident, by, "close")


@app.command()
def undo(tenant: TenantName, incident: IncidentId, entry: str, by: By = None) -> None:
    """Take back an entry of its history."""
    _act(tenant, incident, by, "undo", entry)


@app.command()
def ask(tenant: TenantName, incident: IncidentId, question: str, by: By = None, as_json: AsJson = False) -> None:
    """Ask a question, which a model answers by picking rows of its evidence."""
    from observability_assets import on_demand
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        found = on_demand.incident(target, incident)
        exchange = on_demand.ask(target, found, question, getpass.getuser() if by is None else by)
    if as_json:
        print(exchange.model_dump_json())
    else:
        _show_answer(exchange)


@app.command()
def questions(tenant: TenantName, incident: IncidentId, as_json: AsJson = False) -> None:
    """List the questions that people have asked about it, with their answers."""
    from observability_assets import on_demand
    from observability_assets.investigation.follow_up import log
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        asked = log.about(target, on_demand.incident(target, incident))
    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in asked]))
        return
    for each in asked:
        out.print(printable(f"{each.at:%Y-%m-%d %H:%M} {each.by}: {each.question}"), style="bold")
        _show_answer(each)
    if not asked:
        out.print("Nobody has asked anything.")


def _show_answer(exchange: "Exchange") -> None:
    out.print(printable(exchange.answer.text))
    for cited in exchange.answer.citations:
        out.print(printable(f"  {cited.text} [{cited.key}]"))
    out.print(f"From the evidence as of {exchange.as_of:%Y-%m-%d %H:%M} UTC.")


def _act(
    tenant: str, incident: str, by: str | None, action: "Action", text: str = "", members: Sequence[str] = ()
) -> None:
    from observability_assets import on_demand
    from observability_assets.feedback.acting import ActionRequest
    from observability_assets.feedback.standing import summary_of
    from observability_assets.remediation import reviews
    from resources.lake.tenant import open_tenant

    request = ActionRequest(action, getpass.getuser() if by is None else by, text, members)
    with open_tenant(tenant) as target:
        entry = on_demand.act(target, on_demand.incident(target, incident).id, request)
        if action == "undo" and text in reviews.given(target):
            from observability_assets.runs import learn_from_verdicts

            learn_from_verdicts(target)
    out.print(printable(f"Entry {entry.id}: {entry.by} {summary_of(entry)}."))
