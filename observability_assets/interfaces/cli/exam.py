from pathlib import Path
from typing import Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, TenantName, err, out, print_table, printable
from resources.errors import InputError


def exam(
    tenant: TenantName,
    cases: Annotated[Path, typer.Option(help="A CSV of start,end,component, or a public data set's folder.")],
    as_json: AsJson = False,
) -> None:
    """Score every ranker on an answer key."""
    from observability_assets.exam.arms import OURS
    from observability_assets.exam.case import set_cases
    from observability_assets.exam.keys import read_key
    from observability_assets.exam.sitting import last_result
    from observability_assets.interfaces.runs import run_job
    from resources.lake import open_tenant
    from resources.orchestration.partitions import EXAM_JOB

    with open_tenant(tenant) as target:
        key, hours = read_key(cases), set(target.hours())
        if not any(hour in hours for case in key for hour in case.question.look.window.hours()):
            raise InputError(f"{tenant} has no data for any case in {cases}; ingest it first, or check --tenant")
        set_cases(target, key)
        with err.status(f"Examining {len(key)} cases"):
            run_job(target, EXAM_JOB)
        result = last_result(target)
    if as_json:
        print(result.model_dump_json())
        return
    print_table(result.table())
    for case in result.cases:
        if case.places[OURS] != 1 and (case.causes or case.our_answer):
            key_says, we_say = " and ".join(case.causes) or "no fault", case.our_answer or "nothing"
            out.print(printable(f"Missed {case.case}: the key says {key_says}, and we named {we_say}."))
    if recall := result.detection_recall:
        share = result.time_in_incidents
        out.print(f"Detector incidents overlap {recall.value:.0%} of the faults, and take up {share:.0%} of the time.")
    if placebo := result.placebo:
        out.print(
            f"The cause had a change in the hour before {placebo.at_faults.value:.0%} of faults, "
            f"and {placebo.in_other_weeks.value:.0%} of the same times in other weeks (p={placebo.p:.2g})."
        )
    out.print(f"Fingerprint {result.fingerprint}")
