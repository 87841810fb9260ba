"""Matches an incident to earlier ones by its signals, scope and findings."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from pydantic import BaseModel

from observability_assets.detection.signal import Signal
from observability_assets.detection.weights import strongest
from observability_assets.learning.versions import Learnt
from observability_assets.ranking import thresholds
from observability_assets.ranking.answer import Recurrence
from observability_assets.ranking.context import RankingContext
from observability_assets.ranking.explaining import worth_of

DATASET = "precedents"
MAX_TOLD = 3

# Each trait of an incident with its weight. It has unit length.
Signature = Mapping[str, float]


class Precedent(BaseModel, frozen=True):
    key: str
    incident: str | None
    start: datetime
    end: datetime
    known_at: datetime
    cause: str
    reason: str | None
    worked: list[str]
    signature: dict[str, float]


class Precedents(Learnt, frozen=True):
    incidents: list[Precedent] = []


def signature_of(signals: Sequence[Signal], context: RankingContext) -> dict[str, float]:
    """Symptoms count for little, as most incidents end in the same ones. A pod's traits are its service's."""
    traits = defaultdict[str, float](float)
    for signal, worth in worth_of(strongest(signals), context).items():
        # A bad release has a new version each time, so a scope's key is a trait of its own.
        scope = [trait for key, value in signal.scope for trait in (key, f"{key}={value}")]
        for trait in filter(None, [signal.kind, signal.finding, *scope]):
            name = f"{signal.component.owner.name}\t{trait}"
            traits[name] = max(traits[name], worth)
    length = math.hypot(*traits.values())
    return {name: round(weight / length, 4) for name, weight in sorted(traits.items()) if weight}


def matches(signature: Signature, precedents: Iterable[Precedent]) -> list[tuple[float, Precedent]]:
    """Each that is alike, with how alike, best first."""
    scored = (
        (sum(weight * each.signature.get(name, 0) for name, weight in signature.items()), each) for each in precedents
    )
    alike = (pair for pair in scored if pair[0] >= thresholds.ALIKE)
    return sorted(alike, key=lambda pair: (pair[0], pair[1].start), reverse=True)


def lifts(signature: Signature, precedents: Iterable[Precedent], scores: Mapping[str, float]) -> dict[str, float]:
    """Like incidents vote for their causes. The more alike one is, the more its vote weighs."""
    votes = defaultdict[str, float](float)
    for likeness, each in matches(signature, precedents):
        votes[each.cause] += likeness**thresholds.VOTE_SHARPNESS

    def share(cause: str, doubt: float) -> float:
        """Beside a vote for nobody, from a precedent as alike as `doubt`."""
        return float(votes[cause] / (sum(votes.values()) + doubt**thresholds.VOTE_SHARPNESS))

    found = {name: thresholds.PRECEDENT_LIFT ** share(name, thresholds.ALIKE) for name in votes if scores.get(name)}
    best = max((score * found.get(name, 1) for name, score in scores.items()), default=0)
    # However faintly its cause shows, an incident that is nearly the same as earlier ones has theirs.
    floors = {name: thresholds.PRECEDENT_LEAD * share(name, thresholds.SAME) * best for name in found}
    return {name: max(lift, floors[name] / scores[name]) for name, lift in found.items()}


def told(signature: Signature, precedents: Iterable[Precedent], cause: str) -> list[Recurrence]:
    """One with another cause is told only if it is nearly the same. Those with this cause and a fix come first."""
    alike = [pair for pair in matches(signature, precedents) if pair[1].cause == cause or pair[0] >= thresholds.SAME]
    alike.sort(key=lambda pair: (pair[1].cause != cause, not pair[1].worked))
    return [
        Recurrence(**each.model_dump(include=set(Recurrence.model_fields)), likeness=round(min(likeness, 1), 2))
        for likeness, each in alike[:MAX_TOLD]
    ]
