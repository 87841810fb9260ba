"""One investigation of a window, with a model if there is one, and its record."""

import time
from collections.abc import Callable
from contextlib import suppress

from observability_assets.enrichers import coverage
from observability_assets.incidents.incident import Incident
from observability_assets.investigation.agents.consulting import Consultation, consult
from observability_assets.investigation.evidence.gathering import gather, gather_inputs
from observability_assets.investigation.recall import RECALL, following, remembering
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.experience import EXPERIENCE
from observability_assets.ranking.window import (
    Question,
    answer_from,
    examine_inputs,
    examine_with_experience,
    trace_id_of,
)
from resources.config.clock import iso
from resources.config.errors import InputError
from resources.lake.tenant import Tenant
from resources.llm.gateway import gateway_for
from resources.telemetry import tracing
from resources.telemetry.counting import Metric
from resources.telemetry.incident_trace import opening_of
from resources.telemetry.journal import Journal

ANSWERED = "answered"
RECENT_ANSWERS = 100
# What an answer and its evidence are made from, in the hours of its window and baseline. The detectors are run
# afresh for a window, so of the hourly signals and objects only the coverage is read, and nobody waits.
EVIDENCE = (
    *examine_inputs(lambda each: each),
    *coverage.inputs(lambda each: each.snapshot() if each.asset.startswith(("signals_", "kubernetes_graph")) else each),
    *gather_inputs(lambda each: each),
    *RECALL,
    *EXPERIENCE,
)


def investigate_window(
    tenant: Tenant, question: Question, specialists: bool = False, incident: Incident | None = None
) -> Answer:
    """Stores nothing in the tenant's folder. With no `incident`, a window always has the same trace id."""

    def work() -> Consultation:
        found = examine_with_experience(tenant, question)
        answer = remembering(tenant, answer_from(tenant, question, found), incident)
        if gateway := gateway_for(tenant):
            done = consult(gateway, answer, lambda: gather(tenant, question, found, answer), specialists)
            return Consultation(following(tenant, answer, done.answer, incident), done.uses)
        return Consultation(answer, [])

    parent = opening_of(tenant.home, tenant.name, incident.id) if incident else ""
    about = {"ontoscope.tenant": tenant.name, "ontoscope.window": str(question.comparison.window)}
    with tracing.span(tenant.home, "investigate", about, parent, new_trace=trace_id_of(tenant, question.comparison)):
        return recorded(tenant.journal, str(question.comparison.window), work).answer


def recorded(journal: Journal, subject: str, work: Callable[[], Consultation]) -> Consultation:
    """Counts and audits the answer, and gives it the current trace's id."""
    began, done = time.monotonic(), work()
    answer = done.answer.model_copy(update={"trace_id": tracing.trace_id() or done.answer.trace_id})
    journal.count(Metric.INVESTIGATIONS, method=answer.method)
    journal.count(Metric.INVESTIGATION_SECONDS, time.monotonic() - began, method=answer.method)
    if answer.fallback:
        journal.count(Metric.FALLBACKS, cause=answer.fallback.cause)
    why = {"why": answer.fallback.why} if answer.fallback else {}
    journal.note(ANSWERED, subject, as_of=iso(answer.end), cause=answer.likeliest, method=answer.method, **why)
    return Consultation(answer, done.uses)


def recent_fallbacks(journal: Journal) -> tuple[int, int]:
    """Among the latest answers, those that fell back and those for which a model was asked."""
    with suppress(InputError):
        entries = journal.latest(ANSWERED, RECENT_ANSWERS)
        methods = [entry.detail["method"] for entry in entries]
        return methods.count("fallback"), len(methods) - methods.count("deterministic")
    return 0, 0
