"""Reading, judging and running an incident's fix card."""

import getpass
import json
from typing import TYPE_CHECKING, Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, TenantName, err, out, print_table, printable
from resources.config.clock import iso, parse_time
from resources.config.errors import InputError

if TYPE_CHECKING:
    from observability_assets.remediation.card import Action

app = typer.Typer(help="Read an incident's fix card, give a verdict on it, and run its steps.", no_args_is_help=True)
IncidentId = Annotated[str, typer.Option("--incident", help="An id from `ontoscope incidents`.")]
Several = list[str] | None
VERDICTS: dict["Action", tuple[str, str]] = {
    "approved": ("approve", "Confirm the card's cause, and allow its steps to be run."),
    "rejected": ("reject", "Turn the card down. Other sources are then preferred for this trouble."),
    "corrected": ("correct", "Name the real cause. The card's steps may not be run."),
}


@app.command()
def show(tenant: TenantName, incident: IncidentId, as_json: AsJson = False) -> None:
    """Bring the incident's investigation up to date, and print its card."""
    from observability_assets import on_demand
    from observability_assets.feedback.standing import standing_of
    from observability_assets.interfaces.cli.answer_view import show_card
    from observability_assets.investigation import live
    from observability_assets.remediation import execution, reviews
    from observability_assets.remediation.card import stored_card
    from observability_assets.runs import investigate_incident
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target, err.status("Investigating"):
        found = on_demand.incident(target, incident)
        investigate_incident(target, name := found.id)
        card, verdict = stored_card(target, name), reviews.last_on(target, found)
        assert card
        ran, answer = execution.last_run(target, name), live.stored(target, name)
        said = standing_of(target, found).conclusion
    if as_json:
        judged = verdict and verdict.brief()
        print(
            json.dumps({**card.model_dump(mode="json"), "verdict": judged, "run": ran and ran.model_dump(mode="json")})
        )
        return
    show_card(card, whole=True, answer=answer)
    if verdict:
        which = "This card" if verdict.card.id == card.id else "An earlier card"
        out.print(printable(f"{which} was {verdict.action} by {verdict.by}."))
    if said and said.component:
        out.print(printable(said.headline), style="bold")
    if ran:
        statuses = ", ".join(each.status for each in ran.steps)
        out.print(f"Its steps were run at {iso(ran.at.replace(microsecond=0))}: {statuses}.")


def _judge_command(action: "Action", command: str, about: str) -> None:
    def judge(
        tenant: TenantName,
        incident: IncidentId,
        card: Annotated[str | None, typer.Option(help="The id of the card that you read.")] = None,
        component: Annotated[str | None, typer.Option(help="What was at fault.", hidden=action != "corrected")] = None,
        reason: Annotated[str | None, typer.Option(help="Such as cpu or change.", hidden=action != "corrected")] = None,
        explanation: Annotated[str, typer.Option(help="Why, in your own words.")] = "",
        worked: Annotated[Several, typer.Option(help="Something that fixed it.")] = None,
        disproved: Annotated[Several, typer.Option(help="Something that did not, or a theory that was wrong.")] = None,
        guess: Annotated[Several, typer.Option(help="Something that is still only a guess.")] = None,
        by: Annotated[str | None, typer.Option(help="Who says so. By default, this user.")] = None,
        known_at: Annotated[str | None, typer.Option(help="For a past incident, when this was known.")] = None,
        as_json: AsJson = False,
    ) -> None:
        if bool(component or reason) != (action == "corrected"):
            raise typer.BadParameter("--component and --reason are for `correct`, which needs one or both")

        from observability_assets import on_demand
        from observability_assets.feedback import reviewing
        from observability_assets.remediation import reviews
        from observability_assets.remediation.card import Notes
        from observability_assets.runs import learn_from_verdicts
        from resources.lake.tenant import open_tenant

        notes = Notes(worked=worked or [], disproved=disproved or [], guesses=guess or [])
        when, name = parse_time(known_at) if known_at else None, getpass.getuser() if by is None else by
        request = reviewing.ReviewRequest(action, name, notes, card, component, reason, when, explanation)
        with open_tenant(tenant) as target, err.status("Learning from it"):
            verdict = reviewing.judge(target, on_demand.incident(target, incident).id, request)
            on_demand.feedback(target, reviews.DATASET)
            learn_from_verdicts(target)
        if as_json:
            print(verdict.model_dump_json(exclude={"lesson", "own", "seen"}))
        else:
            cause = f" The cause is {each.component}, {each.reason}." if (each := verdict.lesson) else ""
            out.print(printable(f"Card {verdict.card.id} is {action}.{cause}"))

    app.command(command, help=about)(judge)


for _action, (_command, _about) in VERDICTS.items():
    _judge_command(_action, _command, _about)


@app.command()
def run(
    tenant: TenantName,
    incident: IncidentId,
    execute: Annotated[bool, typer.Option("--execute", help="Really run them. Without this it is a dry run.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run an approved card's steps, once."""
    from observability_assets import on_demand
    from observability_assets.remediation import execution
    from observability_assets.runs import run_fix
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        name = on_demand.incident(target, incident).id
        done = run_fix(target, name) if execute else execution.run(target, name)
    if as_json:
        print(done.model_dump_json())
    else:
        print_table([vars(each) for each in done.steps])
        for obstacle in done.obstacles:
            out.print(printable(f"In the way: {obstacle}."))
        if done.dry_run:
            out.print("This was a dry run." + ("" if done.obstacles else " Add --execute to run the steps."))
    if done.failures:
        raise InputError(done.failures[0])
