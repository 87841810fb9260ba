import json
from pathlib import Path
from typing import Annotated

import typer

from observability_assets.interfaces.cli.learning import print_standing
from observability_assets.interfaces.cli.terminal import AsJson, TenantName, out, print_table, window_from
from resources.config.clock import iso

COMPONENTS_SHOWN = 3


def incidents(tenant: TenantName, as_json: AsJson = False) -> None:
    """List the incidents from alerts and from the detectors."""
    from observability_assets import on_demand
    from observability_assets.feedback.listing import listed
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        found = listed(target, on_demand.incidents(target))
    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in found]))
    elif not found:
        out.print("No incidents.")
    else:
        print_table(
            [
                {
                    "Incident": each.id,
                    "Start": iso(each.start),
                    "End": iso(each.end) if each.end and each.status_summary == each.status else each.status_summary,
                    "On": ", ".join(each.components[:COMPONENTS_SHOWN])
                    + (", …" if len(each.components) > COMPONENTS_SHOWN else ""),
                    "Alerts": str(each.alerts),
                    "Cause": each.cause_summary
                    + (f", says {each.conclusion.by}" if each.conclusion else "")
                    + (" (disputed)" if each.conclusion and each.conclusion.conflicts else ""),
                }
                for each in found
            ]
        )


def confirm(
    tenant: TenantName,
    component: Annotated[str | None, typer.Option(help="The service, pod or node that was at fault.")] = None,
    incident: Annotated[str | None, typer.Option(help="The incident's id.")] = None,
    start: Annotated[str | None, typer.Option(help="In place of an id, when it began…")] = None,
    end: Annotated[str | None, typer.Option(help="…and ended.")] = None,
    cases: Annotated[Path | None, typer.Option(help="Many at once, as a CSV of start,end,component.")] = None,
    as_json: AsJson = False,
) -> None:
    """Record what really caused an incident, and learn from all that are recorded."""
    window = window_from(start, end, "--start and --end")
    if [incident, window, cases].count(None) != 2 or (component is None) == (cases is None):
        raise typer.BadParameter("give --component with --incident or with --start and --end, or else --cases")

    from observability_assets import on_demand
    from observability_assets.detection.signal import comparison_of
    from observability_assets.exam.keys import read_key
    from observability_assets.feedback import confirmed, past
    from observability_assets.feedback.datasets import LEARNT
    from observability_assets.learning.standing import standing
    from observability_assets.ranking.priors import current_priors
    from observability_assets.ranking.window import Question
    from observability_assets.runs import learn_priors
    from resources.lake.tenant import open_tenant

    with open_tenant(tenant) as target:
        window = on_demand.incident(target, incident).opening() if incident is not None else window
        told = [(Question(comparison_of(window)), component)] if window else []
        told += [(case.question, fault.component) for case in read_key(cases) for fault in case.faults] if cases else []
        on_demand.evidence_for(target, (question for question, _ in told))
        levels = past.levels_by_window(target)
        confirmed.confirm(
            target,
            [
                confirmed.checked(target, asked, str(name), levels.get(asked.comparison.window, {}))
                for asked, name in told
            ],
        )
        on_demand.feedback(target, confirmed.CONFIRMATIONS)
        learn_priors(target)
        learnt, standings = current_priors(target), [standing(target, name) for name in LEARNT]
    assert learnt
    if as_json:
        print(learnt.model_dump_json(exclude={"versions"}))
        return
    out.print(f"Confirmed incidents: {learnt.incidents}.")
    for each in standings:
        print_standing(each)
