from dataclasses import asdict, replace

import polars as pl

from observability_assets.datasets.declaration import Dataset
from observability_assets.datasets.formats import Json
from observability_assets.enrichers import ENRICHERS, chat_links, coverage
from observability_assets.enrichers.conversations import MESSAGES
from observability_assets.graph.gate import gated
from observability_assets.identity.directory import CATALOGUE, HOST_NAMING
from observability_assets.identity.pods import POD_NAMING
from resources.graph.named import FACTS_SUFFIX

_coverage_facts, _coverage = gated(
    Dataset(
        coverage.NAME + FACTS_SUFFIX,
        "Which sources and enrichers the hour has in full, in part or not at all.",
        group="graph",
        inputs=coverage.inputs(),
        settings=("switched_off",),
        # A source that fell silent near the end of the hour shows as a gap only once the hour is over.
        clock=lambda inputs: inputs.window.end <= inputs.run.now,
        build=lambda inputs: coverage.facts(inputs, inputs.window),
    ),
    load_name=coverage.NAME,
)

ASSETS = [
    *(dataset for enricher in ENRICHERS for dataset in enricher.datasets()),
    replace(
        _coverage_facts,
        describe=lambda inputs: {"coverage": pl.DataFrame(map(asdict, coverage.coverage(inputs, inputs.window)))},
    ),
    _coverage,
    Dataset(
        chat_links.DATASET,
        "A model's links for the conversations that code could not link. Without a model it does nothing.",
        group="facts",
        inputs=(*MESSAGES, CATALOGUE),
        settings=(*HOST_NAMING, *POD_NAMING, "switched_off"),
        schema=Json(dict[str, chat_links.Reading]),
        kinds=("openai",),
        build=chat_links.build,
        uses_model=True,
        always=True,
    ),
]
