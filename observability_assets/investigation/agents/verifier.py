"""Checks a model's claim against the evidence that it was given. No model is asked here."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time

from pydantic import BaseModel

from observability_assets.investigation.evidence.view import Item, View
from ontology.closed_lists import allowed
from ontology.vocabulary import RCA
from resources.config.clock import MINUTE, floor, iso, parse_time
from resources.config.errors import InputError
from resources.llm.messages import Json
from resources.llm.structured import Invalid, one_of, schema_of

MAX_CITED = 6
UNKNOWN = "unknown"
Given = Mapping[str, Item]


class Claim(BaseModel, frozen=True):
    """All that a model can say. It has no field for prose, since prose cannot be checked."""

    # Null when the agent finds nothing.
    component: str | None
    reason: str
    onset: str
    evidence: list[str]


@dataclass(frozen=True)
class Verified:
    by: str
    component: str
    reason: str
    onset: datetime
    # About the component, and its consequences elsewhere.
    own: list[Item]
    effects: list[Item]

    @property
    def cited(self) -> list[Item]:
        return [*self.own, *self.effects]


def schema_for(view: View, given: Given, may_abstain: bool) -> Json:
    """Narrowed to what could pass, for servers that can hold a model to a schema."""
    signals = [item for item in given.values() if item.is_signal]
    names = one_of(item.about[0] for item in signals)
    return schema_of(
        component={"anyOf": [names, {"type": "null"}]} if may_abstain else names,
        reason=one_of([*(reason for item in given.values() for reason in item.reasons), UNKNOWN]),
        onset=one_of(onset_of(view, item) for item in signals),
        evidence={
            "type": "array",
            "items": one_of(name for name, item in given.items() if item.about),
            "minItems": 1,
            "maxItems": MAX_CITED,
        },
    )


def onset_of(view: View, item: Item) -> str:
    return iso(max(item.evidence.onset, view.start).replace(microsecond=0))


def rows_left_to(claim: Claim, view: View, given: Given) -> Given:
    """What a second try may cite: the rows on the component that the first one named, if it has a signal.

    Testimony can change the ranking, so a model is not steered to any that it had not cited by itself.
    """
    owner = view.components.get(claim.component or "")
    own = {
        name: item
        for name, item in given.items()
        if owner in item.about and (name in claim.evidence or not item.is_testimony)
    }
    return own if any(item.is_signal for item in own.values()) else given


def verify(claim: Claim, view: View, given: Given, by: str) -> Verified:
    if not given.keys() >= set(claim.evidence):
        raise Invalid("unseen_id", "An id is cited that was not given.")
    if claim.component not in view.components:
        raise Invalid("unknown_component", "The component is not one that the evidence names.")
    if claim.reason not in allowed(RCA.reason):
        raise Invalid("unknown_reason", f"The reason must be one of {', '.join(sorted(allowed(RCA.reason)))}.")
    if not claim.evidence:
        raise Invalid("no_evidence", "No evidence is cited.")
    owner, cited = view.components[claim.component], [given[name] for name in dict.fromkeys(claim.evidence)]
    own = [item for item in cited if owner in item.about]
    others = [item for item in cited if owner not in item.about]
    began = min((item.evidence.onset for item in own if item.is_signal), default=None)
    if own and not began:
        raise Invalid("no_evidence", "No metric, trace or log signal on that component is cited.")
    if not began or not all(_follows(item, view.reach.get(owner, []), began) for item in others):
        raise Invalid("unrelated_evidence", "Evidence is cited that is neither about that component nor follows it.")
    if claim.reason != UNKNOWN and not any(claim.reason in item.reasons for item in own):
        raise Invalid("unsupported_reason", "The cited evidence on that component does not show that reason.")
    if not any(floor(view.start, MINUTE) <= moment <= view.end for moment in _readings(claim.onset, view)):
        raise Invalid("outside_window", "The onset is not a time within the window.")
    # The evidence's own time is the one that is shown.
    return Verified(by, owner, claim.reason, began, own, others)


def _follows(item: Item, reach: list[str], began: datetime) -> bool:
    """An onset is only known to the minute."""
    shows = item.source in ("metrics", "traces", "logs", "kubernetes", "alerts")
    return shows and not set(reach).isdisjoint(item.about) and item.evidence.onset >= began - MINUTE


def _readings(text: str, view: View) -> list[datetime]:
    """A model may give a time of day, as the evidence does."""
    with suppress(InputError):
        return [parse_time(text)]
    with suppress(ValueError):
        clock = time.fromisoformat(text.strip())
        return [datetime.combine(day, clock, clock.tzinfo or UTC) for day in (view.start.date(), view.end.date())]
    return []
