import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, TenantName, out, printable, window_from

if TYPE_CHECKING:
    from observability_assets.feedback.standing import Standing
    from observability_assets.incidents.incident import Incident
    from observability_assets.ranking.answer import Answer
    from observability_assets.reports.report import Report
    from resources.lake.tenant import Tenant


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
    html: Annotated[Path | None, typer.Option(help="Write the report to this file, which needs nothing else.")] = None,
    postmortem: Annotated[Path | None, typer.Option(help="Write a postmortem draft to this Markdown file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rank the likely causes of what happened in a window, with evidence."""
    window = window_from(start, end, "--start and --end")
    baseline = window_from(baseline_start, baseline_end, "--baseline-start and --baseline-end")
    if [window, windows, incident].count(None) != 2:
        raise typer.BadParameter("give --start and --end, or --windows, or --incident")

    from observability_assets import on_demand
    from observability_assets.detection.signal import comparison_of
    from observability_assets.feedback.standing import standing_of
    from observability_assets.interfaces.cli.answer_view import as_fields, show
    from observability_assets.investigation.inquiry import investigate_window
    from observability_assets.investigation.questions import read_questions
    from observability_assets.ranking.window import Question
    from observability_assets.remediation.proposal import propose
    from observability_assets.reports.composing import compose
    from observability_assets.reports.showing import as_shown
    from resources.lake.tenant import open_tenant
    from resources.llm.gateway import required_gateway

    with open_tenant(tenant) as target:
        if specialists:
            required_gateway(target, "--specialists")
        found = on_demand.incident(target, incident) if incident is not None else None
        questions = [Question(comparison_of(window, baseline), symptom)] if window else []
        questions += [on_demand.question_about(target, found, symptom, baseline)] if found else []
        questions += read_questions(windows, symptom, baseline) if windows else []
        on_demand.evidence_for(target, questions)
        standing = standing_of(target, found) if found else None
        for row, question in enumerate(questions, 1):
            answer = investigate_window(target, question, specialists, found)
            card = propose(target, answer, found)
            conclusion = standing.conclusion_on(answer.likeliest) if standing else None
            if as_json:
                concluded = {"conclusion": conclusion and conclusion.model_dump(mode="json")} if found else {}
                print(json.dumps(as_fields(answer, card) | concluded), flush=True)
            else:
                if conclusion:
                    out.print(printable(f"{conclusion.headline} {conclusion.explanation}".strip()), style="bold")
                    out.print("The investigation found:\n")
                show(answer, card, found)
                if found:
                    _compare_with_page(target, found, answer)
            if html or postmortem:
                files = [path and _numbered(path, row, len(questions)) for path in (html, postmortem)]
                report = as_shown(compose(target, question, answer, card), found, target.settings)
                _export(report, found, standing, *files)


def _compare_with_page(tenant: "Tenant", incident: "Incident", answer: "Answer") -> None:
    from observability_assets.investigation import bundle

    kept = bundle.stored(tenant, incident.id)
    if kept and (kept.answer.start, kept.answer.end) != (answer.start, answer.end):
        window = kept.question.comparison.window
        out.print(f"The incident's page is of {window}, and lacks the newest evidence until it is investigated again.")


def _numbered(path: Path, row: int, rows: int) -> Path:
    return path.with_stem(f"{path.stem}-{row}") if rows > 1 else path


def _export(
    report: "Report",
    incident: "Incident | None",
    standing: "Standing | None",
    html: Path | None,
    postmortem: Path | None,
) -> None:
    from observability_assets.reports.rendering import as_html, as_markdown

    if html:
        html.write_text(as_html(report, incident, standing), encoding="utf-8")
    if postmortem:
        postmortem.write_text(as_markdown("postmortem.md", report, incident, standing), encoding="utf-8")
