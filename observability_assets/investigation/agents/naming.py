"""When a verified claim names a cause although the ranker named none. Any other claim is only a lead."""

import re

from observability_assets.enrichers.conversations import CATEGORIES, SENTIMENTS
from observability_assets.incidents.incident import LEAD
from observability_assets.investigation.agents.verifier import Verified
from observability_assets.investigation.evidence.view import Item, View
from observability_assets.ranking.answer import Cause
from observability_assets.ranking.causes import probabilities
from observability_assets.ranking.thresholds import MIN_SCORE

# What testimony multiplies a score by.
TESTIMONY = 1.25
_DENIAL = r"\b(no|not|never|nothing|without|zero)\b|n['\u2019]t\b"


def may_name(causes: list[Cause], view: View, claim: Verified) -> bool:
    """A claim that passed has a signal. But so has many a quiet window, and people talk and deploy in those too."""
    score = TESTIMONY * next((cause.score for cause in causes if cause.owner == claim.component), 0)
    if score < MIN_SCORE or score < causes[0].score:
        return False
    testimony = [item for item in claim.own if item.is_testimony]
    return bool(testimony) and (_has_alerted(view, claim.component) or any(map(_is_complaint, testimony)))


def named(causes: list[Cause], name: str) -> list[Cause]:
    """With that suspect first, and the chances that the ranker gives when it names a cause."""
    (first,) = (cause for cause in causes if cause.owner == name)
    raised = first.model_copy(update={"score": round(first.score * TESTIMONY, 4), "separate_fault": True})
    ranked = [raised, *(cause for cause in causes if cause is not first)]
    chances = probabilities([cause.score for cause in ranked])
    return [
        cause.model_copy(update={"probability": round(chance, 3)})
        for cause, chance in zip(ranked, chances, strict=True)
    ]


def _has_alerted(view: View, name: str) -> bool:
    places = {name, *view.reach.get(name, [])}
    return any(
        places.intersection(item.about) and item.evidence.onset >= view.start - LEAD for item in view.of("alerts")
    )


def _is_complaint(item: Item) -> bool:
    """A plan, a question and an all-clear have words of trouble too, and report none."""
    text = item.evidence.summary.removeprefix("chat: ").lower()
    doubts = (CATEGORIES["decision"], CATEGORIES["question"], SENTIMENTS["positive"], _DENIAL)
    has_trouble = item.source == "chat" and re.search(CATEGORIES["incident"], text)
    return bool(has_trouble) and not any(re.search(pattern, text) for pattern in doubts)
