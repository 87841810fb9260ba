"""An incident whose cause is known, as the one prompt would show it."""

from pydantic import BaseModel, TypeAdapter

from observability_assets.feedback.lessons import right_claim
from observability_assets.investigation.evidence.briefing import brief
from observability_assets.investigation.evidence.gathering import gather
from observability_assets.investigation.evidence.view import View
from observability_assets.learning.versions import key_of
from observability_assets.ranking.window import Question, answer_from, examine
from resources.config.clock import Window, iso
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant

CONFIRMED, SIMULATED = "confirmed_examples", "simulated_examples"


class Example(BaseModel, frozen=True):
    key: str
    # It has only the items that fit the prompt.
    view: View
    # The service or node at fault.
    component: str
    reason: str | None


_EXAMPLES = TypeAdapter(list[Example])


def key_for(window: Window, component: str, reason: str | None) -> str:
    return key_of(iso(window.start), iso(window.end), component, reason or "")


def example_of(reader: Reader, question: Question, component: str, reason: str | None) -> Example | None:
    """None if the tuned model would not be asked, or if the prompt shows no signal on the cause.

    The priors and the memory are left out. They have learnt from this very incident, and would give the answer away.
    """
    found = examine(reader, question)
    answer = answer_from(reader, question, found)
    if answer.verdict != "cause_found":
        return None
    view, owner = gather(reader, question, found, answer), found.owner_of(component)
    shown = brief(view)
    if not right_claim(view, shown, owner, reason):
        return None
    named, ids = {name for item in shown for name in item.about}, {item.id for item in shown}
    trimmed = {
        "items": [item for item in view.items if item.id in ids],
        "components": {name: name for name in sorted(named)},
        "reach": {name: [each for each in view.reach[name] if each in named] for name in view.reach if name in named},
    }
    key = key_for(question.comparison.window, component, reason)
    return Example(key=key, view=view.model_copy(update=trimmed), component=owner, reason=reason)


def stored(reader: Reader, asset: str) -> list[Example]:
    path = reader.file(asset)
    return _EXAMPLES.validate_json(path.read_bytes()) if path else []


def land_simulated(tenant: Tenant, examples: list[Example]) -> None:
    with tenant.undated.locked():
        tenant.undated.publish_text(SIMULATED, _EXAMPLES.dump_json(examples).decode(), ".json", len(examples))
