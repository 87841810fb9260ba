from collections.abc import Callable

import polars as pl

from observability_assets.datasets.declaration import (
    Action,
    Asset,
    Check,
    CheckResult,
    Dataset,
    Flag,
    Input,
    Metadata,
    Scope,
)
from observability_assets.datasets.formats import Json
from observability_assets.datasets.inputs import Inputs
from observability_assets.knowledge import documents, index
from observability_assets.knowledge.adapting import adapter, pairs, training
from observability_assets.knowledge.checks import Quality
from observability_assets.knowledge.fields import CONTEXT, CONTEXT_SETTINGS
from observability_assets.knowledge.search import TEXT_SEARCH_SETTINGS
from observability_assets.learning import versions
from resources.lake.partition import KNOWLEDGE, Place
from resources.lake.tenant import Tenant

ADDED_DOCUMENTS = "added_documents"
MIN_PLACED = 0.5
MAX_SKIPPED_SHOWN = 100


def _reread(tenant: Tenant, place: Place, may_poll: bool) -> Metadata:
    if may_poll:
        documents.reread(tenant)
    sets = [each for each in documents.document_sets(tenant) if each.origin != documents.OWN]
    rows = [{"path": each.origin, "documents": len(each.texts), "problem": each.problem} for each in sets]
    return {"dagster/partition_row_count": sum(len(each.texts) for each in sets), "preview": pl.DataFrame(rows)}


def _describe(inputs: Inputs) -> Metadata:
    built = index.current(inputs)
    assert built
    counts = built.model_dump(include={"documents", "units", "embedded", "no_vectors"}, exclude_none=True)
    return {**counts, "skipped": pl.DataFrame({"file": built.skipped[:MAX_SKIPPED_SHOWN]})}


def _describe_adapter(inputs: Inputs) -> Metadata:
    tuned = versions.stored(inputs, adapter.DATASET, adapter.Tuned) or adapter.Tuned()
    weights = [
        {"feature": name, "weight": weight} for each in tuned.versions[-1:] for name, weight in each.weights.items()
    ]
    return {
        "pairs": tuned.pairs,
        "last trial": tuned.last_trial and tuned.last_trial.summary,
        "preview": pl.DataFrame(weights),
    }


def _check(name: str, description: str, judge: Callable[[Quality], CheckResult]) -> Check:
    def run(inputs: Inputs) -> CheckResult:
        return judge(built.quality) if (built := index.current(inputs)) else CheckResult(True)

    return Check(name, description, run, warning=True)


ASSETS = [
    Action(
        ADDED_DOCUMENTS,
        "Scrubbed copies of the files that `ontoscope memory add` was given. It reads their paths again.",
        group="learning",
        scope=Scope.TENANT,
        folder=KNOWLEDGE,
        parts=(documents.STORED,),
        schema=Json(documents.DocumentSet),
        kinds=("python",),
        run=_reread,
    ),
    Dataset(
        index.DATASET,
        "Runbooks, postmortems, tickets and confirmed incidents, cut into units with their terms and vectors.",
        group="learning",
        scope=Scope.TENANT,
        folder=KNOWLEDGE,
        parts=index.TABLES,
        inputs=(Input(ADDED_DOCUMENTS), Input(documents.OWN_DATASET), *CONTEXT),
        settings=(*CONTEXT_SETTINGS, "memory"),
        flags={"reread": Flag(True, "Read the added folders again.")},
        polls_first=lambda inputs: inputs.flag("reread"),
        schema=Json(index.Index),
        kinds=("polars", "onnx"),
        build=index.build,
        describe=_describe,
        # The embedding model may have been downloaded since.
        always=True,
        checks=(
            _check(
                "completeness",
                f"At least {MIN_PLACED:.0%} of the documents name a service or an alert rule.",
                lambda quality: CheckResult(quality.placed >= MIN_PLACED, quality.completeness),
            ),
            _check(
                "known_services",
                "Every service that a document names is in the graph.",
                lambda quality: CheckResult(
                    not quality.unknown_services, {"unknown": ", ".join(quality.unknown_services)}
                ),
            ),
            _check(
                "no_secrets",
                "Nothing that looks like a secret is left after scrubbing.",
                lambda quality: CheckResult(
                    not quality.leftover_secrets, {"where": "; ".join(quality.leftover_secrets)}
                ),
            ),
        ),
    ),
    Asset(
        pairs.GIVEN,
        "The queries and alert rules that `ontoscope memory tune` was given, each with its right document.",
        group="learning",
        scope=Scope.TENANT,
        schema=Json(list[pairs.Pair]),
    ),
    Dataset(
        adapter.DATASET,
        "What the pairs teach the memory's search. A version is used only if it does better on unseen pairs.",
        group="learning",
        scope=Scope.TENANT,
        parts=(adapter.EXAMPLES,),
        inputs=(Input(pairs.GIVEN).main(), Input(pairs.OF_INCIDENTS).main(), Input(index.DATASET), versions.UNDOING),
        settings=TEXT_SEARCH_SETTINGS,
        schema=Json(adapter.Tuned),
        kinds=("numpy", "scipy"),
        build=training.build,
        describe=_describe_adapter,
    ),
]
