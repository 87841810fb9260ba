import json
from pathlib import Path
from typing import Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, TenantName, window_from


def investigate(
    tenant: TenantName,
    start: Annotated[str | None, typer.Option(help="The window's start, in ISO 8601. UTC unless it says.")] = None,
    end: Annotated[str | None, typer.Option(help="The window's end. Nothing later is used.")] = None,
    windows: Annotated[
        Path | None, typer.Option(help="A CSV of start,end and optionally symptom,baseline_start,baseline_end.")
    ] = None,
    incident: Annotated[str | None, typer.Option(help="An id from `ontoscope incidents`.")] = None,
    symptom: Annotated[str | None, typer.Option(help="The service or pod where the trouble was noticed.")] = None,
    baseline_start: Annotated[
        str | None, typer.Option(help="A known-good period, in place of the hour before.")
    ] = None,
    baseline_end: Annotated[str | None, typer.Option(help="That period's end.")] = None,
    specialists: Annotated[
        bool, typer.Option("--specialists", help="Ask the model's specialists, in place of one prompt.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Rank the likely causes of what happened in a window, with evidence."""
    window = window_from(start, end, "--start and --end")
    baseline = window_from(baseline_start, baseline_end, "--baseline-start and --baseline-end")
    if [window, windows, incident].count(None) != 2:
        raise typer.BadParameter("give --start and --end, or --windows, or --incident")

    from observability_assets.fixes.proposal import propose
    from observability_assets.incidents import register
    from observability_assets.interfaces.cli.answer_view import as_fields, show
    from observability_assets.investigation.bundle import question_of
    from observability_assets.investigation.inquiry import investigate_window
    from observability_assets.investigation.questions import read_questions
    from observability_assets.ranking.window import Question
    from observability_assets.signals.signal import look_at
    from resources.lake import open_tenant
    from resources.model.gateway import required_gateway

    with open_tenant(tenant) as target:
        if specialists:
            required_gateway(target, "--specialists")
        found = register.find(target, incident) if incident is not None else None
        questions = [Question(look_at(window, baseline), symptom)] if window else []
        questions += [question_of(found, symptom, baseline)] if found else []
        questions += read_questions(windows, symptom, baseline) if windows else []
        for question in questions:
            answer = investigate_window(target, question, specialists, found)
            card = propose(target, answer, found)
            if as_json:
                print(json.dumps(as_fields(answer, card)), flush=True)
            else:
                show(answer, card)
