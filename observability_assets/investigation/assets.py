from collections.abc import Mapping, Sequence

import dagster as dg
import polars as pl

from observability_assets.feedback import learning
from observability_assets.investigation import bundle, inquiry, live
from observability_assets.investigation.agents.consulting import Consultation
from observability_assets.investigation.evidence import briefing
from observability_assets.ranking.priors import DATASET
from resources.config.clock import iso
from resources.lake.partition import Partition
from resources.lake.tenant import Tenant
from resources.llm.messages import tokens_in
from resources.orchestration.building import Metadata, build_each, partitioned_asset, table, warnings
from resources.orchestration.lake_resource import LakeResource
from resources.orchestration.model_resource import ModelResource
from resources.orchestration.partitions import incidents
from resources.orchestration.trace_resource import TraceResource

MAX_TOKENS = 3000
MAX_FALLBACKS = 0.05
CHECKS = {
    "tokens_a_request": f"No request to the model took over {MAX_TOKENS:,} tokens, with its reply.",
    "fallback_rate": f"At most {MAX_FALLBACKS:.0%} of the tenant's latest investigations with a model fell back.",
}


@partitioned_asset(
    DATASET,
    "learning",
    "Signal weights learnt from confirmed incidents. They are used only if they win under cross-validation.",
    deps=["incidents"],
    kinds={"python"},
    hourly=False,
)
def priors(context: dg.AssetExecutionContext, lake: LakeResource) -> None:
    build_each(context, lake, _build)


@dg.asset(name=bundle.DATASET, group_name="incidents", deps=["incidents"], kinds={"duckdb"}, partitions_def=incidents)
def evidence_bundle(context: dg.AssetExecutionContext, lake: LakeResource, trace: TraceResource) -> None:
    """An incident's ranking and evidence as of one time. It first builds what it needs of the open hour."""
    with trace.asset(context):
        view = _bundle(context, lake, rebuild=True)[1].view
    shown = briefing.brief(view)
    rows = [{"id": item.id, "about": ", ".join(item.about), "evidence": item.evidence.summary} for item in shown]
    sizes = {"items": len(view.items), "tokens": tokens_in(briefing.heading(view) + briefing.lines(view, shown))}
    context.add_asset_metadata({"as of": iso(view.end), **sizes, **_tables(shown=rows)})


@dg.asset(
    name=live.DATASET,
    group_name="incidents",
    deps=[evidence_bundle],
    kinds={"python"},
    partitions_def=incidents,
    check_specs=[
        dg.AssetCheckSpec(name, asset=live.DATASET, description=about, partitions_def=incidents)
        for name, about in CHECKS.items()
    ],
)
def investigation(
    context: dg.AssetExecutionContext, lake: LakeResource, model: ModelResource, trace: TraceResource
) -> dg.MaterializeResult:  # type: ignore[type-arg]
    """An incident's likeliest causes, with their evidence and whatever a model adds that can be verified."""
    with trace.asset(context):
        tenant, evidence = _bundle(context, lake, rebuild=False)
        done = live.investigate(tenant, evidence, model.gateway(tenant))
    return dg.MaterializeResult(metadata=_about(done), check_results=_checks(tenant, done))


def _bundle(context: dg.AssetExecutionContext, lake: LakeResource, rebuild: bool) -> tuple[Tenant, bundle.Bundle]:
    name, incident_id = context.partition_key.split(":")
    tenant = lake.opened.tenant(name)
    kept = None if rebuild else bundle.stored(tenant, incident_id)
    return tenant, kept or bundle.build(tenant, incident_id, context.run.root_run_id or context.run.run_id)


def _about(done: Consultation) -> Metadata:
    answer = done.answer
    tables = _tables(
        causes=[answer.row(cause) for cause in answer.causes],
        narrative=[{"statement": each.text} for each in answer.narrative],
        similar=[{"title": each.title, "source": each.citation} for each in answer.similar],
        coverage=[vars(each) for each in answer.coverage],
    )
    about = {"verdict": answer.verdict, "as of": iso(answer.end), "method": answer.method, "trace": answer.trace_id}
    return {**about, **({"why": answer.fallback.why} if answer.fallback else {}), **tables}


def _checks(tenant: Tenant, done: Consultation) -> list[dg.AssetCheckResult]:
    largest = max((use.input_tokens + use.output_tokens for use in done.uses), default=0)
    fallbacks, asked = inquiry.recent_fallbacks(tenant)
    found = [
        (largest <= MAX_TOKENS, {"requests": len(done.uses), "tokens in the largest": largest}),
        (fallbacks <= MAX_FALLBACKS * asked, {"fallbacks": fallbacks, "investigations with a model": asked}),
    ]
    return warnings(CHECKS, found)


def _tables(**tables: Sequence[Mapping[str, str]]) -> Metadata:
    return {name: table(pl.DataFrame(rows)) for name, rows in tables.items() if rows}


def _build(tenant: Tenant, partition: Partition) -> Metadata:
    learnt = learning.build(tenant)
    lifts = pl.DataFrame({"kind of signal": list(learnt.lifts), "weight multiplied by": list(learnt.lifts.values())})
    return {**learnt.model_dump(exclude={"lifts"}), "lifts": table(lifts)}
