"""An incident's investigation, from its bundle."""

from observability_assets.incidents import register
from observability_assets.investigation import hypotheses
from observability_assets.investigation.agents.consulting import Consultation, consult, fallen_back
from observability_assets.investigation.bundle import Bundle
from observability_assets.investigation.inquiry import recorded
from observability_assets.investigation.recall import following
from observability_assets.ranking.answer import Answer
from resources.lake.incident_files import InvestigationSummary, record_outcome
from resources.lake.tenant import Tenant
from resources.llm.gateway import Gateway
from resources.telemetry import tracing

DATASET = "investigation"


def investigate(tenant: Tenant, bundle: Bundle, gateway: Gateway | None) -> Consultation:
    """The ranker's answer is stored first, so that nobody waits for a model."""

    def work() -> Consultation:
        if not gateway:
            return Consultation(bundle.answer, [])
        _store(tenant, bundle, bundle.answer.model_copy(update={"trace_id": tracing.trace_id()}), finished=False)
        done = consult(gateway, bundle.answer, lambda: bundle.view)
        if done.answer.hypotheses and (violation := hypotheses.load(tenant, bundle, done.answer)):
            return Consultation(fallen_back(bundle.answer, "gate", violation), done.uses)
        incident = next((each for each in register.stored(tenant) if each.id == bundle.incident), None)
        return Consultation(following(tenant, bundle.answer, done.answer, incident), done.uses)

    with tenant.incident(bundle.incident).locked(DATASET):
        done = recorded(tenant, bundle.incident, work)
        _store(tenant, bundle, done.answer, finished=True)
    return done


def stored(tenant: Tenant, incident_id: str) -> Answer | None:
    path = tenant.incident(incident_id).file(DATASET)
    return Answer.model_validate_json(path.read_bytes()) if path else None


def _store(tenant: Tenant, bundle: Bundle, answer: Answer, finished: bool) -> None:
    tenant.incident(bundle.incident).publish_text(DATASET, answer.model_dump_json(), ".json", len(answer.causes))
    outcome = InvestigationSummary(evidence=bundle.evidence if finished else "", likeliest=answer.likeliest)
    record_outcome(tenant, bundle.incident, outcome)
