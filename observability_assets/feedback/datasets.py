import polars as pl

from observability_assets.datasets.declaration import Asset, Dataset, Input, Metadata, Scope
from observability_assets.datasets.formats import Json
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers.enricher import Enricher
from observability_assets.feedback import confirmed, facts, learning
from observability_assets.feedback.confirmed import CONFIRMATIONS, Confirmed
from observability_assets.identity.pods import POD_NAMING
from observability_assets.incidents.history import HISTORY
from observability_assets.investigation.recall import own_id
from observability_assets.knowledge import documents
from observability_assets.ranking import priors
from observability_assets.ranking.window import EXAMINE_SETTINGS, examine_inputs
from observability_assets.remediation import reviews
from resources.lake.partition import KNOWLEDGE

GROUP = "learning"
_VERDICTS = (Input(reviews.DATASET).main(), HISTORY, Input("verdicts_graph"))


def _confirmed_causes(inputs: Inputs) -> list[Confirmed]:
    of_verdicts = (
        Confirmed(
            question=lesson.question,
            component=lesson.component,
            level="service" if lesson.service else "node",
            reason=lesson.reason,
            incident=review.incident,
            known_at=review.known_at,
        )
        for review, lesson in facts.loaded_lessons(inputs)
    )
    return confirmed.latest_by_window([*facts.loaded_confirmations(inputs), *of_verdicts])


def _incident_documents(inputs: Inputs) -> documents.DocumentSet:
    lessons = facts.loaded_lessons(inputs)
    texts = [documents.Text(source_id=own_id(review.incident), text=lesson.account) for review, lesson in lessons]
    return documents.scrubbed(documents.DocumentSet(origin=documents.OWN, texts=texts))


def _describe_priors(inputs: Inputs) -> Metadata:
    learnt = priors.current_priors(inputs)
    assert learnt
    lifts = pl.DataFrame({"kind of signal": list(learnt.lifts), "weight multiplied by": list(learnt.lifts.values())})
    return {**learnt.model_dump(exclude={"lifts"}), "preview": lifts}


ASSETS = [
    Asset(
        CONFIRMATIONS,
        "Every cause that `ontoscope confirm` was told, in order. It is only ever added to.",
        group=GROUP,
        scope=Scope.TENANT,
        stored_as=confirmed.STORED,
        schema=Json(list[Confirmed]),
    ),
    *Enricher(
        name=CONFIRMATIONS,
        description="The last confirmed cause of each window.",
        inputs=(Input(CONFIRMATIONS).main(),),
        facts=facts.of_confirmations,
        scope=Scope.TENANT,
    ).datasets(GROUP),
    *Enricher(
        name=reviews.DATASET,
        description="Each incident whose card was approved or corrected, with its cause and what worked.",
        inputs=(Input(reviews.DATASET).main(), HISTORY),
        facts=facts.of_verdicts,
        scope=Scope.TENANT,
    ).datasets(GROUP),
    Dataset(
        confirmed.DATASET,
        "The causes from verdicts and confirmations that passed the gate. They teach the priors, and can set the exam.",
        group=GROUP,
        scope=Scope.TENANT,
        inputs=(*_VERDICTS, Input(CONFIRMATIONS).main(), Input("confirmations_graph")),
        schema=Json(list[Confirmed]),
        kinds=("python",),
        build=_confirmed_causes,
        eager=True,
    ),
    Dataset(
        documents.OWN_DATASET,
        "Each approved or corrected incident, written up for the memory.",
        group=GROUP,
        scope=Scope.TENANT,
        folder=KNOWLEDGE,
        inputs=_VERDICTS,
        schema=Json(documents.DocumentSet),
        kinds=("python",),
        build=_incident_documents,
        eager=True,
    ),
    Dataset(
        priors.DATASET,
        "Signal weights learnt from confirmed incidents. They are used only if they win under cross-validation.",
        group=GROUP,
        scope=Scope.TENANT,
        inputs=(Input(confirmed.DATASET).main(), *examine_inputs(Input.every_hour)),
        settings=(*EXAMINE_SETTINGS, *POD_NAMING),
        schema=Json(priors.Priors),
        kinds=("python",),
        build=learning.build,
        describe=_describe_priors,
        eager=True,
    ),
]
