import base64

import polars as pl

from observability_assets.datasets.declaration import Asset, Dataset, Flag, Input, Markdown, Metadata, Scope
from observability_assets.datasets.formats import Json
from observability_assets.datasets.inputs import Inputs
from observability_assets.detection import sweep
from observability_assets.enrichers import coverage
from observability_assets.exam import case, retrieval, runner, series
from observability_assets.exam.plot import first_place_plot
from observability_assets.exam.result import DATASET, Result
from observability_assets.investigation.evidence.gathering import gather_inputs
from observability_assets.knowledge.search import TEXT_SEARCH, TEXT_SEARCH_SETTINGS
from observability_assets.learning.versions import UNDOING
from observability_assets.ranking.window import examine_inputs
from resources.lake.partition import EXAMS


def _describe(inputs: Inputs) -> Metadata:
    result = runner.last_result(inputs)
    plot = base64.b64encode(first_place_plot(result).encode()).decode()
    return {
        "plot": Markdown(f"![AC@1 of each arm](data:image/svg+xml;base64,{plot})"),
        "preview": pl.DataFrame(result.table()),
        "model": pl.DataFrame(result.model_table()) if result.model_use else None,
        "cases": len(result.cases),
        "fingerprint": result.fingerprint,
    }


def _describe_retrieval(inputs: Inputs) -> Metadata:
    result = retrieval.last_result(inputs)
    return {"preview": pl.DataFrame(result.table()), "cases": len(result.cases)}


def _describe_series(inputs: Inputs) -> Metadata:
    result = series.last_result(inputs)
    return {"preview": pl.DataFrame(result.table()), "score": result.score}


ASSETS = [
    Asset(
        case.ASSET,
        "The answer key that `ontoscope exam` was last given. No ranker reads it.",
        group="exam",
        scope=Scope.TENANT,
        folder=EXAMS,
        stored_as=case.DATASET,
        schema=Json(list[case.Case]),
    ),
    Dataset(
        DATASET,
        "Every ranker scored on the answer key.",
        group="exam",
        scope=Scope.TENANT,
        folder=EXAMS,
        inputs=(
            Input(case.ASSET),
            *examine_inputs(Input.every_hour),
            *coverage.inputs(Input.every_hour),
            *gather_inputs(Input.every_hour),
            UNDOING,
        ),
        settings=(*runner.SETTINGS, "tuned_model"),
        flags={"agents": Flag(False, "Also examine the model by itself. It takes many more calls.")},
        schema=Json(Result),
        kinds=("scipy",),
        build=lambda inputs: runner.run_exam(inputs, inputs.model, inputs.flag("agents")),
        describe=_describe,
        uses_model=True,
        always=True,
    ),
    Asset(
        retrieval.QUERIES,
        "The queries, each with its right document, that `ontoscope exam` was last given.",
        group="exam",
        scope=Scope.TENANT,
        folder=EXAMS,
        stored_as=retrieval.STORED_QUERIES,
        schema=Json(list[retrieval.Asked]),
    ),
    Dataset(
        retrieval.DATASET,
        "BM25, vectors and the hybrid, scored on those queries.",
        group="exam",
        scope=Scope.TENANT,
        folder=EXAMS,
        inputs=(Input(retrieval.QUERIES), *TEXT_SEARCH),
        settings=TEXT_SEARCH_SETTINGS,
        schema=Json(retrieval.Result),
        kinds=("scipy",),
        build=retrieval.run_exam,
        describe=_describe_retrieval,
        always=True,
    ),
    Asset(
        series.WINDOWS,
        "The windows known to be anomalous that `ontoscope exam` was last given. No detector reads them.",
        group="exam",
        scope=Scope.TENANT,
        folder=EXAMS,
        stored_as=series.STORED_WINDOWS,
        schema=Json(list[series.Label]),
    ),
    Dataset(
        series.DATASET,
        "The detectors' anomalies, scored on those windows.",
        group="exam",
        scope=Scope.TENANT,
        folder=EXAMS,
        inputs=(Input(series.WINDOWS), Input(sweep.DATASET).every_hour()),
        schema=Json(series.Result),
        kinds=("polars",),
        build=series.run_exam,
        describe=_describe_series,
    ),
]
