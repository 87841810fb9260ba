import polars as pl

from observability_assets.datasets.declaration import Asset, Dataset, Input, Metadata, Scope
from observability_assets.datasets.formats import Json
from observability_assets.datasets.inputs import Inputs
from observability_assets.identity.directory import CATALOGUE
from observability_assets.incidents.firings import ALERT_SETTINGS, ALERTS
from observability_assets.investigation import bundle, live
from observability_assets.remediation import execution, proposal, reviews
from observability_assets.remediation.card import DATASET, Card, Review, stored_card
from resources.lake.incident_files import REGISTER


def _describe(inputs: Inputs) -> Metadata:
    card = stored_card(inputs, inputs.incident_id)
    assert card
    about = card.model_dump(
        include={"id", "component", "reason", "owner", "citation", "verified_in_production", "note"}
    )
    return {**about, "preview": pl.DataFrame({"step": card.steps})}


ASSETS = [
    Asset(
        reviews.DATASET,
        "Every verdict that people have given on a fix card, in order. It is only ever added to.",
        group="learning",
        scope=Scope.TENANT,
        schema=Json(list[Review]),
    ),
    Dataset(
        DATASET,
        "The cause, its owner, and the steps that the memory proposes, for a person to approve.",
        group="incidents",
        scope=Scope.INCIDENT,
        inputs=(Input(live.DATASET).main(), bundle.BUNDLE, Input(REGISTER), *reviews.INPUTS, CATALOGUE, *ALERTS),
        settings=ALERT_SETTINGS,
        version="3",
        period=bundle.period_bundled,
        schema=Json(Card),
        kinds=("python",),
        build=proposal.build,
        describe=_describe,
    ),
    Asset(
        execution.FIX_RUNS,
        "What came of running an approved card's steps. The job `run_fix` records it, once a person starts that.",
        group="incidents",
        scope=Scope.INCIDENT,
        parts=(execution.STORED,),
        inputs=(Input(DATASET), *reviews.INPUTS, Input(REGISTER), Input("knowledge_index")),
        schema=Json(execution.Run),
    ),
]
