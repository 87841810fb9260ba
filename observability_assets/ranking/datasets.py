import polars as pl

from observability_assets.datasets.declaration import Dataset, Input, Metadata
from observability_assets.datasets.formats import Json
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers import coverage
from observability_assets.incidents.episodes import SIGNALS
from observability_assets.ranking import hourly, hypotheses
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.experience import EXPERIENCE
from observability_assets.ranking.window import EXAMINE_SETTINGS, examine_inputs


def _with_baseline(each: Input) -> Input:
    return each.hours(1)


def _describe(inputs: Inputs) -> Metadata:
    causes = [
        {"onset": f"{cause.onset:%H:%M}", **answer.row(cause)}
        for answer in hourly.read(inputs, inputs.hour)
        for cause in answer.causes
        if cause.separate_fault
    ]
    return {"faults": len(causes), "preview": pl.DataFrame(causes)}


ASSETS = [
    Dataset(
        hourly.DATASET,
        "The likeliest causes of each stretch of trouble in the hour, with their evidence.",
        group="ranking",
        version="3",
        inputs=(
            *(Input(name).main() for name in SIGNALS),
            *examine_inputs(_with_baseline, whole_minutes=True),
            *coverage.inputs(_with_baseline),
            *EXPERIENCE,
        ),
        settings=(*EXAMINE_SETTINGS, "switched_off"),
        schema=Json(list[Answer]),
        kinds=("python",),
        build=lambda inputs: hourly.build(inputs, inputs.hour),
        describe=_describe,
    ),
    *hypotheses.ENRICHER.datasets("ranking"),
]
