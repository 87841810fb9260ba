from collections.abc import Callable, Collection

import polars as pl

from observability_assets.datasets.declaration import Asset, Dataset, Input, Metadata, Scope
from observability_assets.datasets.formats import PREVIEW_ROWS, Json
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers.enricher import Enricher
from observability_assets.feedback import confirmed, facts, fixes, past, trials
from observability_assets.feedback.confirmed import CONFIRMATIONS, Confirmed
from observability_assets.identity.pods import POD_NAMING
from observability_assets.incidents.history import HISTORY
from observability_assets.investigation.recall import own_id
from observability_assets.knowledge import documents
from observability_assets.knowledge.adapting import pairs
from observability_assets.learning import propagation, versions
from observability_assets.learning.versions import UNDOING, Kind
from observability_assets.ranking import precedents, priors
from observability_assets.ranking.window import EXAMINE_SETTINGS, examine_inputs
from observability_assets.remediation import reviews
from resources.config.clock import iso
from resources.lake.partition import KNOWLEDGE

GROUP = "learning"
# What confirmed incidents teach the ranker.
LEARNT = (priors.DATASET, precedents.DATASET, propagation.DATASET)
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
            worked=review.worked,
        )
        for review, lesson in facts.loaded_lessons(inputs)
    )
    return confirmed.latest_by_window([*facts.loaded_confirmations(inputs), *of_verdicts])


def _incident_documents(inputs: Inputs) -> documents.DocumentSet:
    lessons = facts.loaded_lessons(inputs)
    texts = [documents.Text(source_id=own_id(review.incident), text=lesson.account) for review, lesson in lessons]
    return documents.scrubbed(documents.DocumentSet(origin=documents.OWN, texts=texts))


def _learnt(
    name: str,
    description: str,
    kind: type[Kind],
    learn: Callable[[Kind, trials.Past, Collection[str]], Kind],
    more: Callable[[Kind], Metadata],
) -> Dataset:
    def build(inputs: Inputs) -> Kind:
        incidents = past.past_incidents(inputs)
        new = learn(versions.stored(inputs, name, kind) or kind(), incidents, versions.undone(inputs, name))
        is_held = new.last_trial and new.last_trial.objection
        inputs.journal.note(f"{name} {'held back' if is_held else 'promoted'}", name, incidents=len(incidents))
        return new

    def describe(inputs: Inputs) -> Metadata:
        learnt = versions.stored(inputs, name, kind) or kind()
        return {"last trial": learnt.last_trial and learnt.last_trial.summary, **more(learnt)}

    return Dataset(
        name,
        f"{description} A version is used only if it does better on later incidents.",
        group=GROUP,
        scope=Scope.TENANT,
        inputs=(Input(past.DATASET).main(), UNDOING),
        schema=Json(kind),
        kinds=("python",),
        build=build,
        describe=describe,
        eager=True,
    )


def _describe_priors(learnt: priors.Priors) -> Metadata:
    lifts = pl.DataFrame({"kind of signal": list(learnt.lifts), "weight multiplied by": list(learnt.lifts.values())})
    return {**learnt.model_dump(exclude={"lifts", "versions", "last_trial"}), "preview": lifts}


def _describe_precedents(learnt: precedents.Precedents) -> Metadata:
    rows = [
        {"start": iso(each.start), "cause": each.cause, "worked": "; ".join(each.worked)} for each in learnt.incidents
    ]
    return {"preview": pl.DataFrame(rows[-PREVIEW_ROWS:])}


def _describe_propagation(learnt: propagation.Propagation) -> Metadata:
    rates = propagation.Rates(learnt.spreads)
    rows = [{"from": each.source, "to": each.target, **vars(rates.of(each))} for each in rates.likely_edges()]
    return {"preview": pl.DataFrame(rows[:PREVIEW_ROWS])}


def _describe_past(inputs: Inputs) -> Metadata:
    latest = past.past_incidents(inputs)[-PREVIEW_ROWS:]
    rows = [{"window": str(each.window), "cause": each.cause, "signals": len(each.signals)} for each in latest]
    return {"preview": pl.DataFrame(rows)}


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
        "The causes from verdicts and confirmations that passed the gate. They teach the ranker, and can set the exam.",
        group=GROUP,
        scope=Scope.TENANT,
        version="2",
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
        pairs.OF_INCIDENTS,
        "What each confirmed incident showed, against the document that fixed it.",
        group=GROUP,
        scope=Scope.TENANT,
        inputs=_VERDICTS,
        schema=Json(list[pairs.Pair]),
        kinds=("python",),
        build=fixes.pairs,
        eager=True,
    ),
    Dataset(
        past.DATASET,
        "The signals and topology of each confirmed incident, which are kept when its hours expire.",
        group=GROUP,
        scope=Scope.TENANT,
        inputs=(Input(confirmed.DATASET).main().overlay(), *examine_inputs(Input.every_hour)),
        settings=(*EXAMINE_SETTINGS, *POD_NAMING),
        schema=Json(list[past.PastIncident]),
        kinds=("python",),
        build=past.build,
        describe=_describe_past,
        eager=True,
    ),
    _learnt(priors.DATASET, "A weight for each kind of signal.", priors.Priors, trials.priors, _describe_priors),
    _learnt(
        precedents.DATASET,
        "Each confirmed incident's signature, by which a new one is matched to it.",
        precedents.Precedents,
        trials.precedents,
        _describe_precedents,
    ),
    _learnt(
        propagation.DATASET,
        "How often trouble has passed between components, and how soon.",
        propagation.Propagation,
        trials.propagation,
        _describe_propagation,
    ),
]
