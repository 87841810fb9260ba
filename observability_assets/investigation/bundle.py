"""An incident's evidence bundle: the ranking and the view, from data as fresh as can be had."""

import hashlib
from datetime import UTC, datetime, timedelta
from importlib.metadata import version

from pydantic import BaseModel

from observability_assets.detection.signal import comparison_of
from observability_assets.enrichers import alerts, changes, chat, topology
from observability_assets.enrichers.coverage import coverage
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.investigation.evidence.gathering import gather
from observability_assets.investigation.evidence.record import LOOK_BACK
from observability_assets.investigation.evidence.view import View
from observability_assets.investigation.recall import UNREAD, remembering
from observability_assets.knowledge import index
from observability_assets.lake import compaction, deliveries, polling
from observability_assets.lake.tables import TABLES
from observability_assets.ranking import priors
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.thresholds import CHANGE_HISTORY
from observability_assets.ranking.window import Question, answer_from, examine
from observability_assets.rollups import rollups
from resources.config.clock import Window
from resources.graph.store import GRAPH_SUFFIX, graphs_in
from resources.lake.partition import Partition
from resources.lake.tenant import Tenant

DATASET = "evidence_bundle"
# For a later incident, the hourly harvest has asked the sources.
LIVE = timedelta(hours=1)
ENRICHERS = (topology.ENRICHER, changes.ENRICHER, alerts.ENRICHER, chat.ENRICHER)


class Bundle(BaseModel, frozen=True):
    # The incident's id, which differs from the one asked for after a merger, and its `evidence` at the time.
    incident: str
    evidence: str
    # The run that built it, and a hash of what it was built from.
    run: str
    fingerprint: str
    answer: Answer
    view: View

    @property
    def question(self) -> Question:
        return Question(comparison_of(Window(self.view.start, self.view.end)), self.view.symptom)


def question_of(incident: Incident, symptom: str | None = None, baseline: Window | None = None) -> Question:
    return Question(comparison_of(incident.opening(), baseline), symptom or incident.symptom)


def stored(tenant: Tenant, incident_id: str) -> Bundle | None:
    path = tenant.incident(incident_id).file(DATASET)
    return Bundle.model_validate_json(path.read_bytes()) if path else None


def build(tenant: Tenant, incident_id: str, run: str) -> Bundle:
    """A retry of `run` gets the same bundle, and asks no source again."""
    with tenant.incident(incident_id).locked(DATASET):
        if (last := stored(tenant, incident_id)) and last.run == run:
            return last
        comparison = question_of(register.find(tenant, incident_id)).comparison
        for partition in map(tenant.partition, Window(comparison.baseline.start, comparison.window.end).hours()):
            if datetime.now(UTC) - comparison.window.end < LIVE:
                polling.poll(tenant, partition)
            if partition.exists():
                _build_on_demand(tenant, partition)
        incident = register.find(tenant, incident_id)
        question = Question(comparison, incident.symptom)
        fingerprint = _fingerprint(tenant, question)
        if (
            last
            and last.fingerprint == fingerprint
            and UNREAD not in ((c.source, c.status) for c in last.answer.coverage)
        ):
            answer, view = last.answer, last.view
        else:
            found = examine(tenant, question, priors.promoted_lifts(tenant))
            answer = remembering(tenant, answer_from(tenant, question, found), incident)
            view = gather(tenant, question, found, answer)
        bundle = Bundle(
            incident=incident.id, evidence=incident.evidence, run=run, fingerprint=fingerprint, answer=answer, view=view
        )
        tenant.incident(incident_id).publish_text(DATASET, bundle.model_dump_json(), ".json", len(view.items))
    return bundle


def _fingerprint(tenant: Tenant, question: Question) -> str:
    window = question.comparison.window
    hours = Window(window.start - max(*LOOK_BACK.values(), CHANGE_HISTORY), window.end).hours()
    read = {*TABLES, *(rollup.name for rollup in rollups.ROLLUPS), *(each.name + GRAPH_SUFFIX for each in ENRICHERS)}
    files = [
        (name, versions[-1].file)
        for hour in hours
        for name, versions in sorted(tenant.partition(hour).manifest().versions.items())
        if name in read
    ]
    undated = [
        *graphs_in(tenant.undated).values(),
        tenant.undated.file(priors.DATASET),
        tenant.knowledge.file(index.DATASET),
    ]
    parts = [
        version("ontoscope"),
        tenant.home.settings.memory,
        str(window),
        question.symptom,
        tenant.settings,
        files,
        undated,
        coverage(tenant, window),
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _build_on_demand(tenant: Tenant, partition: Partition) -> None:
    """Only what a bundle reads. A harvest run first would double the wait, and one follows for the rest."""
    deliveries.collect(tenant, partition)
    for table in (name for name, table in TABLES.items() if table.hourly):
        compaction.keep_up(table, tenant, partition)
    rollups.keep_up(tenant, partition)
    for enricher in ENRICHERS:
        enricher.keep_up(tenant, partition)
