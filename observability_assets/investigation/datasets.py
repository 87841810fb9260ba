from collections.abc import Iterator

import polars as pl
from pyoxigraph import Triple

from observability_assets.datasets.declaration import Asset, Check, CheckResult, Dataset, Input, Metadata, Scope
from observability_assets.datasets.formats import Json
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers.enricher import Enricher
from observability_assets.graph.gate import CONTEXT
from observability_assets.investigation import bundle, hypotheses, inquiry, live
from observability_assets.investigation.evidence import briefing
from observability_assets.investigation.follow_up import log
from observability_assets.investigation.recall import RECALL, RECALL_SETTINGS
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.window import EXAMINE_SETTINGS
from resources.config.clock import iso
from resources.lake.incident_files import INVESTIGATED, REGISTER
from resources.llm.messages import tokens_in

MAX_TOKENS = 3000
MAX_FALLBACKS = 0.05


def _describe_bundle(inputs: Inputs) -> Metadata:
    view = bundle.required(inputs).view
    shown = briefing.brief(view)
    rows = [{"id": item.id, "about": ", ".join(item.about), "evidence": item.evidence.summary} for item in shown]
    tokens = tokens_in(briefing.heading(view) + briefing.lines(view, shown))
    return {"as of": iso(view.end), "items": len(view.items), "tokens": tokens, "preview": pl.DataFrame(rows)}


def _describe_answer(inputs: Inputs) -> Metadata:
    answer = live.required(inputs)
    about = {"verdict": answer.verdict, "as of": iso(answer.end), "method": answer.method, "trace": answer.trace_id}
    return {
        **about,
        "why": answer.fallback.why if answer.fallback else None,
        "preview": pl.DataFrame([answer.row(cause) for cause in answer.causes]),
        "narrative": pl.DataFrame([{"statement": each.text} for each in answer.narrative]),
        "similar": pl.DataFrame([{"title": each.title, "source": each.citation} for each in answer.similar]),
        "coverage": pl.DataFrame([vars(each) for each in answer.coverage]),
    }


def _tokens_a_request(inputs: Inputs) -> CheckResult:
    tokens = live.model_use(inputs).tokens
    largest = max(tokens, default=0)
    return CheckResult(largest <= MAX_TOKENS, {"requests": len(tokens), "tokens in the largest": largest})


def _fallback_rate(inputs: Inputs) -> CheckResult:
    fallbacks, asked = inquiry.recent_fallbacks(inputs.journal)
    return CheckResult(
        fallbacks <= MAX_FALLBACKS * asked, {"fallbacks": fallbacks, "investigations with a model": asked}
    )


def _hypotheses(inputs: Inputs) -> Iterator[Triple] | None:
    answer = live.required(inputs)
    return hypotheses.facts(inputs, bundle.required(inputs), answer) if answer.hypotheses else None


ASSETS = [
    Dataset(
        bundle.DATASET,
        "An incident's ranking and evidence as of one time. Its run first builds whichever of its inputs are stale.",
        group="incidents",
        scope=Scope.INCIDENT,
        version="3",
        inputs=(Input(REGISTER), *inquiry.EVIDENCE),
        settings=(*EXAMINE_SETTINGS, *RECALL_SETTINGS),
        period=bundle.period_now,
        clock=lambda inputs: str(inputs.window),
        polls_first=bundle.is_live,
        schema=Json(bundle.Bundle),
        kinds=("duckdb",),
        build=bundle.build,
        describe=_describe_bundle,
    ),
    Dataset(
        live.DATASET,
        "An incident's likeliest causes, with their evidence and whatever a model adds that can be verified.",
        group="incidents",
        scope=Scope.INCIDENT,
        parts=(live.MODEL_USE, INVESTIGATED),
        inputs=(bundle.BUNDLE.main(), *RECALL, *CONTEXT),
        settings=RECALL_SETTINGS,
        period=bundle.period_bundled,
        schema=Json(Answer),
        kinds=("python", "openai"),
        build=live.build,
        describe=_describe_answer,
        uses_model=True,
        always=True,
        checks=(
            Check(
                "tokens_a_request",
                f"No request to the model took over {MAX_TOKENS:,} tokens, with its reply.",
                _tokens_a_request,
                warning=True,
            ),
            Check(
                "fallback_rate",
                f"At most {MAX_FALLBACKS:.0%} of the tenant's latest investigations with a model fell back.",
                _fallback_rate,
                warning=True,
            ),
        ),
    ),
    *Enricher(
        name="model_hypotheses",
        description="The verified hypotheses of an incident's last investigation. Without a model there are none.",
        inputs=(Input(live.DATASET).main(), bundle.BUNDLE),
        facts=_hypotheses,
        scope=Scope.INCIDENT,
    ).datasets("incidents"),
    Asset(
        log.DATASET,
        "Every question that people have asked about an incident, with its checked answer. It is only ever added to.",
        group="incidents",
        scope=Scope.TENANT,
        schema=Json(list[log.Exchange]),
    ),
]
