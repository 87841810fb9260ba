"""Why each runner-up is not the answer, in the ranker's own terms."""

from collections.abc import Iterator, Mapping

from observability_assets.detection.detectors import weight_of
from observability_assets.detection.signal import Component, Signal
from observability_assets.detection.weights import CAUSE, strongest
from observability_assets.ranking.answer import Answer, Cause
from observability_assets.ranking.causes import on_path
from observability_assets.ranking.explaining import Explanations, explanations_of
from observability_assets.ranking.window import Findings

# The share of a signal that another must account for, to be given as the reason.
MOSTLY = 0.5


def why_not(answer: Answer, found: Findings) -> Iterator[tuple[str, str]]:
    explanations = explanations_of(strongest(found.signals), found.context)
    if not answer.likeliest:
        yield from ((cause.owner, "It shows too little harm to be named as a cause.") for cause in answer.causes)
        return
    for cause in answer.causes[1:]:
        yield cause.owner, _why(cause, answer.causes[0], explanations, found)


def _why(cause: Cause, first: Cause, explanations: Mapping[Signal, Explanations], found: Findings) -> str:
    lead = next((signal for signal in explanations if signal.id == cause.evidence[0]), None)
    behind = [other for other, share in explanations[lead].items() if share >= MOSTLY] if lead else []
    if cause.score > first.score:
        return f"It scored higher, but the model's verified evidence points to {first.owner}."
    if cause.score / cause.history_lift > first.score / first.history_lift:
        return f"Its own evidence is stronger, but your confirmed incidents point to {first.owner}."
    if cause.separate_fault:
        return f"It may be a separate fault: it is strong, and does not follow from {first.owner}."
    if behind:
        other = max(behind, key=lambda each: (each.component.owner.name == first.owner, each.severity))
        return f"Trouble in {other.component.owner.name} would account for what it shows."
    if cause.owner in found.context.elsewhere:
        return "It runs in another environment."
    if not on_path(Component(cause.owner, cause.service and cause.owner), found.context):
        return f"The trouble was noticed in {found.context.symptom}, which does not depend on it."
    faulty = {signal.component.owner.name for signal in explanations if weight_of(signal) >= CAUSE}
    if first.owner in faulty and cause.owner not in faulty:
        return "It shows only symptoms, and no fault of its own."
    history = ", and your confirmed incidents count against it" if first.history_lift > cause.history_lift else ""
    return f"Its evidence is weaker{history}: it scores {cause.score:.2f}, and {first.owner} {first.score:.2f}."
