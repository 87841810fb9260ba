from observability_assets.datasets.declaration import Asset, Dataset, Input, Metadata, Scope
from observability_assets.datasets.formats import Json
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers import coverage
from observability_assets.feedback import confirmed
from observability_assets.identity.pods import POD_NAMING
from observability_assets.investigation.agents.tuned import DATASET
from observability_assets.investigation.evidence.gathering import gather_inputs
from observability_assets.learning.versions import UNDOING
from observability_assets.ranking.window import EXAMINE_SETTINGS, examine_inputs
from observability_assets.tuning import adapters, collecting, training
from observability_assets.tuning.adapters import TunedModel
from observability_assets.tuning.example import CONFIRMED, SIMULATED, Example

GROUP = "learning"


def _describe(inputs: Inputs) -> Metadata:
    tuned = adapters.stored(inputs)
    return {"versions": len(tuned.versions), "last trial": tuned.last_trial.summary if tuned.last_trial else None}


ASSETS = [
    Asset(
        SIMULATED,
        "The simulated incidents that `ontoscope model tune` last made to train on. They hold none of a tenant's data.",
        group=GROUP,
        scope=Scope.TENANT,
        schema=Json(list[Example]),
    ),
    Dataset(
        CONFIRMED,
        "Each confirmed incident whose cause shows in its evidence, as a model would have seen it then.",
        group=GROUP,
        scope=Scope.TENANT,
        inputs=(
            Input(confirmed.DATASET).main(),
            *examine_inputs(Input.every_hour),
            *coverage.inputs(Input.every_hour),
            *gather_inputs(Input.every_hour),
        ),
        settings=(*EXAMINE_SETTINGS, *POD_NAMING, "switched_off"),
        schema=Json(list[Example]),
        kinds=("python",),
        build=collecting.build,
    ),
    Dataset(
        DATASET,
        "A small model's LoRA adapters, each kept for winning on later incidents. `ontoscope model tune` builds it.",
        group=GROUP,
        scope=Scope.TENANT,
        parts=(f"{adapters.PART}*",),
        inputs=(Input(SIMULATED).main(), Input(CONFIRMED), UNDOING),
        settings=("tuning",),
        schema=Json(TunedModel),
        kinds=("pytorch",),
        build=training.build,
        describe=_describe,
    ),
]
