"""An incident's evidence bundle: the ranking, and all that a model may be told."""

from datetime import datetime, timedelta

from pydantic import BaseModel

from observability_assets.datasets.declaration import Input, Output
from observability_assets.datasets.inputs import Inputs
from observability_assets.detection.signal import comparison_of
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.investigation.evidence.gathering import gather
from observability_assets.investigation.evidence.view import View
from observability_assets.investigation.recall import UNREAD, remembering
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.window import Question, answer_from, examine_with_experience
from resources.config.clock import Window
from resources.lake.partition import incident_place
from resources.lake.reader import Reader

DATASET = "evidence_bundle"
BUNDLE = Input(DATASET)
# For an older incident, the hourly harvest has asked the sources.
LIVE = timedelta(hours=1)


class Bundle(BaseModel, frozen=True):
    # The incident's id, which differs from the one asked for after a merger, and its `evidence` at the time.
    incident: str
    evidence: str
    answer: Answer
    view: View
    stage: str = ""

    @property
    def question(self) -> Question:
        return Question(comparison_of(Window(self.view.start, self.view.end)), self.view.symptom, self.stage)


def question_of(
    incident: Incident, symptom: str | None = None, baseline: Window | None = None, now: datetime | None = None
) -> Question:
    comparison = comparison_of(incident.opening(now), baseline)
    return Question(comparison, symptom or incident.symptom, incident.stage, alerted=incident.origin == "alert")


def stored(reader: Reader, incident_id: str) -> Bundle | None:
    path = reader.file(DATASET, incident_place(incident_id))
    return Bundle.model_validate_json(path.read_bytes()) if path else None


def required(inputs: Inputs) -> Bundle:
    bundle = stored(inputs, inputs.incident_id)
    assert bundle
    return bundle


def period_now(inputs: Inputs) -> Window:
    """The incident's window as far as it has happened, with its baseline."""
    return _period(question_of(register.find(inputs, inputs.incident_id), now=inputs.run.now))


def period_bundled(inputs: Inputs) -> Window:
    return _period(required(inputs).question)


def is_live(inputs: Inputs) -> bool:
    return inputs.run.now - inputs.window.end < LIVE


def build(inputs: Inputs) -> Output:
    incident = register.find(inputs, inputs.incident_id)
    question = question_of(incident, now=inputs.run.now)
    found = examine_with_experience(inputs, question)
    answer = remembering(inputs, answer_from(inputs, question, found), incident)
    view = gather(inputs, question, found, answer)
    bundle = Bundle(incident=incident.id, evidence=incident.evidence, answer=answer, view=view, stage=incident.stage)
    return Output(bundle, incomplete=UNREAD in ((each.source, each.status) for each in answer.coverage))


def _period(question: Question) -> Window:
    return Window(question.comparison.baseline.start, question.comparison.window.end)
