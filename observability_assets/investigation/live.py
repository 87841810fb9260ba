"""An incident's investigation, on data as fresh as can be had."""

from datetime import UTC, datetime, timedelta

from observability_assets.enrichers import alerts, changes, topology
from observability_assets.graph import delta
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.lake import compaction, deliveries, polling
from observability_assets.lake.tables import TABLES
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.window import Question, rank_window
from observability_assets.signals import rollups
from observability_assets.signals.signal import look_at
from resources.clock import Window
from resources.graph_store import GRAPH_SUFFIX
from resources.incident_files import Outcome, record_outcome
from resources.lake import Tenant
from resources.partition import Partition

DATASET = "investigation"
# For a later incident, the hourly harvest has asked the sources.
LIVE = timedelta(hours=1)


def question_of(incident: Incident, symptom: str | None = None, baseline: Window | None = None) -> Question:
    return Question(look_at(incident.opening(), baseline), symptom or incident.symptom)


def investigate(tenant: Tenant, incident_id: str) -> Answer:
    with tenant.incident(incident_id).locked(DATASET):
        look = question_of(register.find(tenant, incident_id)).look
        for partition in map(tenant.partition, Window(look.baseline.start, look.window.end).hours()):
            if datetime.now(UTC) - look.window.end < LIVE:
                polling.poll(tenant, partition)
            if partition.folder.exists():
                _build_on_demand(tenant, partition)
        incident = register.find(tenant, incident_id)
        answer = rank_window(tenant, Question(look, incident.symptom))
        tenant.incident(incident.id).publish_text(DATASET, answer.model_dump_json(), ".json", len(answer.causes))
        first = answer.causes[0] if answer.verdict == "cause_found" else None
        likeliest = (first.service or first.component) if first else None
        record_outcome(tenant, incident.id, Outcome(evidence=incident.evidence, likeliest=likeliest))
    return answer


def _build_on_demand(tenant: Tenant, partition: Partition) -> None:
    """Only what a ranking reads. A harvest run first would double the wait, and one follows for the rest."""
    deliveries.collect(tenant, partition)
    for table in (name for name, table in TABLES.items() if table.hourly):
        compaction.keep_up(table, tenant, partition)
    for rollup in rollups.ROLLUPS:
        with partition.locked(rollup.name):
            if not rollups.is_built(rollup, tenant, partition):
                rollups.build(rollup, tenant, partition)
    for enricher in (topology.ENRICHER, changes.ENRICHER, alerts.ENRICHER):
        with partition.locked(enricher.name + delta.FACTS_SUFFIX):
            if not partition.is_built(enricher.name + delta.FACTS_SUFFIX, enricher.inputs(partition)):
                enricher.build(tenant, partition)
            facts = partition.file(enricher.name + delta.FACTS_SUFFIX)
            if facts and not partition.is_built(enricher.name + GRAPH_SUFFIX, [facts]):
                verdict = delta.judge(enricher.name, tenant, partition)
                if verdict and verdict.passed:
                    delta.load(enricher.name, tenant, partition)
