from pathlib import Path
from typing import Annotated

import typer

from observability_assets.interfaces.cli.terminal import AsJson, TenantName, err, out, print_table, printable
from resources.config.errors import InputError


def exam(
    tenant: TenantName,
    cases: Annotated[
        Path | None,
        typer.Option(
            help="A CSV of start,end,component, of query,source_id or of component,scored_from,start,end, "
            "or a public data set's folder. By default, the confirmed incidents."
        ),
    ] = None,
    agents: Annotated[
        bool, typer.Option("--agents", help="Also examine the model by itself, which takes many more calls.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score every ranker on an answer key."""
    from observability_assets import on_demand
    from observability_assets.exam import retrieval, series
    from observability_assets.exam.arms import OURS
    from observability_assets.exam.case import ASSET, set_cases
    from observability_assets.exam.keys import confirmed_cases, read_key
    from observability_assets.exam.runner import last_result
    from observability_assets.feedback import confirmed
    from observability_assets.runs import run_job
    from resources.lake.tenant import open_tenant
    from resources.llm.gateway import required_gateway
    from resources.orchestration.partitions import EXAM_JOB

    if cases and retrieval.is_key(cases):
        _examine_memory(tenant, cases, as_json)
        return
    if cases and series.is_key(cases):
        _examine_series(tenant, cases, as_json)
        return
    with open_tenant(tenant) as target:
        if agents:
            required_gateway(target, "--agents")
        if not cases:
            on_demand.refresh(target, confirmed.DATASET)
        key, hours = read_key(cases) if cases else confirmed_cases(target), set(target.hours())
        if not any(hour in hours for case in key for hour in case.question.comparison.window.hours()):
            where = cases or "its confirmed incidents"
            raise InputError(f"{tenant} has no data for any case in {where}; ingest it first, or check --tenant")
        set_cases(target, key)
        on_demand.refresh(target, landed=ASSET)
        with err.status(f"Examining {len(key)} cases"):
            on_demand.evidence_for(target, (case.question for case in key))
            run_job(target, EXAM_JOB, exam_result={"agents": agents})
        result = last_result(target)
    if as_json:
        print(result.model_dump_json())
        return
    print_table(result.table())
    if result.model_use:
        print_table(result.model_table())
    if same := result.repeatability:
        out.print(
            f"Two samples give the same closed answer {same.closed_answer.value:.0%} of the time, and the same free "
            f"one {same.free_answer.value:.0%}. They name the same component {same.closed_component.value:.0%} and "
            f"{same.free_component.value:.0%} of the time."
        )
    if result.model_labelled:
        out.print(f"{result.model_labelled} of the {len(result.cases)} cases are model-labelled.")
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


def _examine_memory(tenant: str, cases: Path, as_json: bool) -> None:
    from observability_assets import on_demand
    from observability_assets.exam import retrieval
    from observability_assets.runs import run_job
    from resources.lake.tenant import open_tenant
    from resources.orchestration.partitions import MEMORY_EXAM_JOB

    with open_tenant(tenant) as target, err.status("Examining the memory"):
        retrieval.set_key(target, cases)
        on_demand.refresh(target, landed=retrieval.QUERIES)
        run_job(target, MEMORY_EXAM_JOB)
        result = retrieval.last_result(target)
    if as_json:
        print(result.model_dump_json())
        return
    print_table(result.table())
    if result.no_vectors:
        out.print(printable(f"BM25 alone: {result.no_vectors}."))


def _examine_series(tenant: str, cases: Path, as_json: bool) -> None:
    from observability_assets import on_demand
    from observability_assets.exam import series
    from observability_assets.runs import run_job
    from resources.lake.tenant import open_tenant
    from resources.orchestration.partitions import SERIES_EXAM_JOB

    with open_tenant(tenant) as target, err.status("Examining the anomalies"):
        series.set_key(target, cases)
        on_demand.refresh(target, landed=series.WINDOWS)
        on_demand.anomalies(target, None)
        run_job(target, SERIES_EXAM_JOB)
        result = series.last_result(target)
    if as_json:
        print(result.model_dump_json())
        return
    print_table(result.table())
    if result.score is not None:
        out.print(f"The standard score is {result.score:g}, where silence gets 0 and perfection 100.")


def label(
    tenant: TenantName,
    output: Annotated[Path, typer.Option(help="The CSV of cases to write. It must not exist yet.")],
    as_json: AsJson = False,
) -> None:
    """Have two models label each incident report's cause, and write what is undisputed as an answer key."""
    from observability_assets.exam.labelling import label_reports
    from resources.lake.files import replace_text
    from resources.lake.tenant import open_tenant
    from resources.llm.gateway import required_gateway

    if output.exists():
        raise InputError(f"{output} exists already; name another file")
    with open_tenant(tenant) as target, err.status("Labelling"):
        labels = label_reports(required_gateway(target, "labelling"))
    if len(cases := labels.cases()):
        replace_text(output, cases.write_csv())
    if as_json:
        print(labels.model_dump_json())
        return
    rows = []
    for each in labels.reports:
        said = (
            f"{one.component or 'no component'}, {one.reason}"
            for one in ([each.label] if each.label else each.opinions)
        )
        rows.append({"report": each.report, "status": each.status, "label": " or ".join(said) or each.note})
    print_table(rows)
    component, reason = (
        "undefined" if k is None else f"{k:.2f}" for k in (labels.kappa_component, labels.kappa_reason)
    )
    out.print(f"Cohen's kappa is {component} for the component and {reason} for the reason.")
    out.print(
        printable(f"Model-labelled cases in {output}: {len(cases)}." if len(cases) else "No case is left to write.")
    )
