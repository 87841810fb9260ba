"""An incident's investigation, from its bundle."""

from pydantic import BaseModel

from observability_assets.datasets.declaration import Output
from observability_assets.datasets.formats import Json
from observability_assets.datasets.inputs import Inputs
from observability_assets.incidents import register
from observability_assets.investigation import bundle, hypotheses
from observability_assets.investigation.agents.consulting import Consultation, consult, fallen_back
from observability_assets.investigation.inquiry import recorded
from observability_assets.investigation.recall import following
from observability_assets.ranking.answer import Answer
from resources.lake.incident_files import InvestigationSummary
from resources.lake.partition import incident_place
from resources.lake.reader import Reader

DATASET, MODEL_USE = "investigation", "model_use"


class ModelUse(BaseModel, frozen=True):
    # Of each request, with its reply.
    tokens: list[int]


def build(inputs: Inputs) -> Output:
    evidence = bundle.required(inputs)

    def work() -> Consultation:
        if not inputs.model:
            return Consultation(evidence.answer, [])
        done = consult(inputs.model, evidence.answer, lambda: evidence.view)
        if done.answer.hypotheses and (violation := hypotheses.first_violation(inputs, evidence, done.answer)):
            return Consultation(fallen_back(evidence.answer, "gate", violation), done.uses)
        incident = next((each for each in register.stored(inputs) if each.id == evidence.incident), None)
        return Consultation(following(inputs, evidence.answer, done.answer, incident), done.uses)

    done = recorded(inputs.journal, evidence.incident, work)
    if done.uses:
        inputs.write(
            MODEL_USE, Json(ModelUse), ModelUse(tokens=[each.input_tokens + each.output_tokens for each in done.uses])
        )
    found = InvestigationSummary(
        evidence=evidence.evidence, likeliest=done.answer.likeliest, verdict=done.answer.verdict
    )
    return Output(done.answer, summary=found)


def stored(reader: Reader, incident_id: str) -> Answer | None:
    path = reader.file(DATASET, incident_place(incident_id))
    return Answer.model_validate_json(path.read_bytes()) if path else None


def required(inputs: Inputs) -> Answer:
    answer = stored(inputs, inputs.incident_id)
    assert answer
    return answer


def model_use(inputs: Inputs) -> ModelUse:
    path = inputs.file(MODEL_USE, inputs.place)
    return ModelUse.model_validate_json(path.read_bytes()) if path else ModelUse(tokens=[])
