"""Builds what a request is about to read, if it is stale, and leaves a materialization of all that it builds.

Starting a Dagster run costs seconds, and so does importing Dagster. So this walks the graph that Dagster's assets
are made from, with the same builder, and imports Dagster only if there is something to report.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from observability_assets.datasets.builder import Builder, Result
from observability_assets.datasets.declaration import Dataset, Input, Scope
from observability_assets.datasets.inputs import Run
from observability_assets.detection import sweep
from observability_assets.detection.anomalies import Anomaly, anomalies_in
from observability_assets.detection.signal import comparison_of
from observability_assets.enrichers import coverage
from observability_assets.feedback import acting, confirmed, typed
from observability_assets.feedback.acting import ActionRequest
from observability_assets.incidents import history, register
from observability_assets.incidents.history import HistoryEntry
from observability_assets.incidents.incident import Incident
from observability_assets.investigation import bundle
from observability_assets.investigation.follow_up import asking, log
from observability_assets.investigation.inquiry import EVIDENCE
from observability_assets.knowledge import documents
from observability_assets.knowledge.adapting import pairs
from observability_assets.ranking.window import Question
from observability_assets.registry import GRAPH
from observability_assets.slices.metrics.explanation import Explanation, MetricQuestion, explain
from observability_assets.slices.metrics.reading import METRIC_INPUTS, periods_read
from resources.config.clock import Window
from resources.config.errors import InputError
from resources.graph.named import GRAPH_SUFFIX
from resources.lake import inbox
from resources.lake.incident_files import REGISTER
from resources.lake.partition import UNDATED, Place, incident_place
from resources.lake.tenant import Tenant
from resources.llm.gateway import required_gateway

if TYPE_CHECKING:
    from observability_assets.datasets.events import Events

_FROM_VERDICTS = [confirmed.DATASET, documents.OWN_DATASET, pairs.OF_INCIDENTS]


def incidents(tenant: Tenant) -> list[Incident]:
    refresh(tenant, REGISTER)
    return register.stored(tenant)


def incident(tenant: Tenant, incident_id: str) -> Incident:
    refresh(tenant, REGISTER)
    return register.find(tenant, incident_id)


def question_about(
    tenant: Tenant, found: Incident, symptom: str | None = None, baseline: Window | None = None
) -> Question:
    """Of the window on the incident's page, unless there is newer evidence than the page has."""
    question, kept = bundle.question_of(found, symptom, baseline), bundle.stored(tenant, found.id)
    if not kept or kept.question.comparison.window == question.comparison.window:
        return question
    # Rows count as evidence only once they are in the rollups.
    evidence_for(tenant, [question])
    if kept.evidence != incident(tenant, found.id).evidence:
        return question
    return replace(question, comparison=comparison_of(kept.question.comparison.window, baseline))


def received_alerts(tenant: Tenant, traceparent: str) -> None:
    """From a webhook's alerts to their incidents, without waiting for a harvest."""
    # A run may have collected them first, and not yet have come to their table.
    hours = {*(batch.hour for batch in inbox.waiting(tenant, table="alerts")), *tenant.hours()[-2:]}
    with _building(tenant, Run(cause=traceparent)) as builder:
        for hour in sorted(hours):
            builder.refresh(GRAPH["alerts"], hour)
        builder.refresh(GRAPH[REGISTER], UNDATED)


def evidence_for(tenant: Tenant, questions: Iterable[Question]) -> None:
    windows = (window for each in questions for window in each.comparison.periods)
    with _building(tenant) as builder:
        builder.refresh_for(EVIDENCE, sorted({hour for window in windows for hour in window.hours()}))


def explanation(tenant: Tenant, question: MetricQuestion) -> Explanation:
    hours = {hour for period in periods_read(question.comparison) for hour in period.hours()}
    with _building(tenant) as builder:
        builder.refresh_for(METRIC_INPUTS, sorted(hours))
    return explain(tenant, question)


def anomalies(tenant: Tenant, period: Window | None) -> list[Anomaly]:
    with _building(tenant) as builder:
        builder.refresh_for([Input(sweep.DATASET)], tenant.hours(period))
    return anomalies_in(tenant, period)


def feedback(tenant: Tenant, source: str) -> None:
    """Takes a new verdict or confirmation through the gate."""
    refresh(tenant, *_FROM_VERDICTS, landed=source)
    if refusal := tenant.refusal(source + GRAPH_SUFFIX):
        raise InputError(f"it is recorded, but is not in the graph: {refusal}")


def act(tenant: Tenant, incident_id: str, request: ActionRequest) -> HistoryEntry:
    """Records it, and builds what it changes. After an undo, that may be what was learnt from a verdict."""
    entry = acting.act(tenant, incident_id, request)
    regrouped = [] if request.action in ("acknowledge", "assign", "note") else [REGISTER]
    learnt = _FROM_VERDICTS if request.action == "undo" else []
    refresh(tenant, *regrouped, *learnt, landed=history.DATASET)
    return entry


def ask(tenant: Tenant, found: Incident, question: str, by: str) -> log.Exchange:
    """From the evidence that the incident's page has. If it has none yet, that is gathered first."""
    gateway, question, by = required_gateway(tenant, "a question"), asking.tidied(question), typed.name(by)
    if not bundle.stored(tenant, found.id):
        with _building(tenant) as builder:
            builder.refresh(GRAPH[bundle.DATASET], incident_place(found.id))
    evidence, before = bundle.stored(tenant, found.id), tenant.file(log.DATASET)
    assert evidence
    exchange = asking.ask(gateway, found, evidence.view, question, by)
    if tenant.file(log.DATASET) != before:
        refresh(tenant, landed=log.DATASET)
    return exchange


def refresh(tenant: Tenant, *assets: str, landed: str = "") -> None:
    """Of the tenant's own assets. `landed` names a source that has just been written."""
    with _building(tenant, landed=landed) as builder:
        for name in assets:
            builder.refresh(GRAPH[name], GRAPH[name].folder)


def perform(tenant: Tenant, action: str) -> None:
    """One of the tenant's own actions."""
    with _building(tenant) as builder:
        builder.perform(GRAPH[action], GRAPH[action].folder)


def refused_loads(tenant: Tenant) -> None:
    """Puts each refused delta to the gate again, for when the shapes have changed."""
    owners = {asset.stored_name: asset for asset in GRAPH}
    with _building(tenant) as builder:
        places: list[Place] = [UNDATED, *tenant.hours(), *map(incident_place, tenant.incident_ids())]
        for place in places:
            builds = tenant.partition(place).manifest().builds
            for refused in (owners[name] for name, build in builds.items() if build.refusal):
                builder.refresh(refused, place)
                if refused.scope is Scope.HOUR:
                    builder.refresh(GRAPH[coverage.NAME], place)


def loads_in(tenant: Tenant, place: Place) -> None:
    """A partition's named graphs, and its coverage if it has one."""
    scope = Scope.TENANT if place == UNDATED else Scope.INCIDENT if isinstance(place, str) else Scope.HOUR
    with _building(tenant) as builder:
        for asset in GRAPH:
            if isinstance(asset, Dataset) and asset.scope is scope and asset.stored_name.endswith(GRAPH_SUFFIX):
                builder.refresh_alone(asset, place)


@contextmanager
def _building(tenant: Tenant, run: Run | None = None, landed: str = "") -> Iterator[Builder]:
    with ExitStack() as stack:

        @cache
        def events() -> "Events":
            from observability_assets.datasets.events import Events, log_without_run
            from resources.orchestration.instance import open_instance

            instance = stack.enter_context(open_instance(tenant.home))
            return Events(instance, log_without_run(instance))

        def report(builder: Builder, result: Result) -> None:
            # What follows the clock is built at every request. With the same result, its last materialization stands.
            if result.changed or not (isinstance(result.asset, Dataset) and result.asset.clock):
                events().report(builder, result)

        if landed:
            events().materialized(GRAPH[landed], tenant.name, {})
        yield Builder(GRAPH, tenant, report, run)
