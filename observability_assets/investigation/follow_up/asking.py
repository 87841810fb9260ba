"""Takes a person's question about an incident, has it answered, and adds both to the log."""

import hashlib
from datetime import UTC, datetime

import polars as pl

from observability_assets.incidents.incident import Incident
from observability_assets.investigation.evidence.view import View
from observability_assets.investigation.follow_up import answering, log
from observability_assets.investigation.follow_up.log import CheckedAnswer, Exchange
from observability_assets.lake.privacy import without_people
from resources.config.errors import InputError
from resources.lake.scrubbing import scrub_column
from resources.lake.tenant import Tenant
from resources.llm.gateway import Gateway
from resources.llm.messages import ModelFailure
from resources.telemetry import tracing
from resources.telemetry.incident_trace import opening_of

MAX_QUESTION = 300
# All of a tenant's questions share one budget, and take nothing from an investigation's.
ACCOUNT = "questions"
_EXPLAINED = {
    "invalid_replies": "none of the model's replies passed the checks; ask it in other words",
    "budget": "this hour's budget for questions is spent; ask later, or raise model.budgets.specialist and .total",
}


class Unanswered(InputError):
    """The question was sound, and the model gave no answer that can be shown."""

    def __init__(self, failure: ModelFailure) -> None:
        super().__init__(_EXPLAINED.get(failure.cause) or f"the model gave no answer: {failure}")
        self.cause = failure.cause


def tidied(text: str) -> str:
    """One line, with no secrets."""
    tidy = " ".join("".join(each for each in text if each.isprintable() or each.isspace()).split())
    if not 0 < len(tidy) <= MAX_QUESTION:
        raise InputError(f"a question has from 1 to {MAX_QUESTION} characters")
    return str(scrub_column(pl.Series([tidy])).item())


def ask(gateway: Gateway, incident: Incident, view: View, question: str, by: str) -> Exchange:
    """`question` is tidied. If it has been answered from this evidence by this model, that exchange is returned."""
    tenant, model = gateway.tenant, gateway.model_for(answering.ROLE)
    evidence_hash = hashlib.sha256(view.model_dump_json().encode()).hexdigest()[:16]

    def earlier() -> Exchange | None:
        same = (
            each for each in log.about(tenant, incident) if (each.evidence_hash, each.model) == (evidence_hash, model)
        )
        return next((each for each in same if each.question.casefold() == question.casefold()), None)

    if found := earlier():
        return found
    about = {"ontoscope.tenant": tenant.name, "ontoscope.incident": incident.id}
    with tracing.span(tenant.home, "answer question", about, opening_of(tenant.home, tenant.name, incident.id)):
        answer, trace_id = _answered(gateway, incident, view, question, by), tracing.trace_id()
    # The model is not waited for under the lock, so a button that was pressed twice may have got here first.
    with tenant.undated.locked(log.DATASET):
        if found := earlier():
            return found
        exchange = Exchange(
            id=str(len(log.exchanges(tenant)) + 1),
            at=datetime.now(UTC),
            by=by,
            incident=incident.id,
            question=question,
            answer=answer,
            as_of=view.end,
            evidence_hash=evidence_hash,
            model=model,
            trace_id=trace_id,
        )
        log.append(tenant, exchange)
    return exchange


def _answered(gateway: Gateway, incident: Incident, view: View, question: str, by: str) -> CheckedAnswer:
    journal = gateway.tenant.journal
    try:
        answer = answering.answer(gateway.account(ACCOUNT), view, _with_pseudonyms(gateway.tenant, question))
    except ModelFailure as failure:
        journal.note("question not answered", incident.id, by=by, why=str(failure))
        raise Unanswered(failure) from None
    journal.note("question answered", incident.id, by=by, answer=answer.kind)
    return answer


def _with_pseudonyms(tenant: Tenant, question: str) -> str:
    """They are those of the chat, so the model can still find a message that mentions the person."""
    return str(without_people(pl.DataFrame({"message": [question], "raw": [""]}), tenant)["message"].item())
