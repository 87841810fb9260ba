"""From a window's signals to its suspects, best first."""

import math
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from observability_assets.detection.detectors import weight_of
from observability_assets.detection.signal import RESOURCES, Component, Signal
from observability_assets.detection.weights import CAUSE, strongest
from observability_assets.kubernetes.finding import MAY_FOLLOW
from observability_assets.kubernetes.signals import topmost
from observability_assets.ranking import thresholds
from observability_assets.ranking.changes import suspect_change
from observability_assets.ranking.context import RankingContext
from observability_assets.ranking.explaining import worth_of
from observability_assets.ranking.reasons import diagnose
from observability_assets.ranking.silent_changes import silent_changes


@dataclass(frozen=True)
class Suspect:
    component: Component
    score: float
    reason: str
    # The signal that shows the reason, then the strongest of each other kind.
    evidence: list[Signal]
    # The change that came just before, and then its commit.
    changes: list[Signal]
    # Whether any of its signals is.
    is_alarming: bool = True

    @property
    def scope(self) -> dict[str, str]:
        """Of its strongest slice, unless that is faint beside the rest of its trouble."""
        least = 0 if self.component.is_slice else thresholds.SCOPE_SHARE * self.evidence[0].severity
        own = (each for each in self.evidence if each.component.owner == self.component.owner)
        return next((dict(each.scope) for each in own if each.scope and each.severity >= least), {})

    @property
    def finding(self) -> str | None:
        """A faint one beside other evidence is not what is wrong with it."""
        own = [each for each in self.evidence if each.component.owner == self.component.owner]
        return (topmost(own) or self.evidence[0]).finding or None if own else None


def rank(signals: Sequence[Signal], context: RankingContext) -> list[Suspect]:
    """One suspect for each service or node that shows anything."""
    worth = worth_of(strongest(signals), context)
    by_owner = defaultdict(list)
    for signal in signals:
        by_owner[signal.component.owner].append(signal)
    suspects, alarmed = [], {signal.component.owner for signal in signals if signal.alarming}
    for owner, own in by_owner.items():
        evidence = sorted((signal for signal in own if signal in worth), key=lambda s: (-worth[s], s.kind))
        reason, lead = diagnose([signal for signal in evidence if not signal.scope] or evidence, context)
        # As a root sum of squares, a few faint signs do not outweigh one clear one.
        score = math.hypot(*(worth[signal] for signal in evidence)) * (
            1 if on_path(owner, context) else thresholds.OFF_PATH
        )
        score *= 1 if not alarmed or _may_be_behind(owner, alarmed, context) else thresholds.NO_ALARM
        evidence.sort(key=lambda signal: signal is not lead)
        # A change only strengthens other evidence, because a busy system always has a recent one.
        if changes := suspect_change(context.changes, lead) if reason != "traffic" else []:
            score *= 1 + thresholds.CHANGE_BOOST * changes[0].severity
            reason = "change" if changes[0].severity >= thresholds.CHANGE_AS_REASON else reason
        suspects.append(Suspect(_located(own, lead), round(score, 4), reason, evidence, changes, owner in alarmed))
    return sorted(
        _own_environment_first(_lifted(_with_silent_changes(suspects, context), context), context),
        key=lambda suspect: (-suspect.score, suspect.evidence[0].onset, suspect.component.name),
    )


def _may_be_behind(owner: Component, alarmed: Set[Component], context: RankingContext) -> bool:
    """Harm shows in a service's own requests. If those are not measured, it can show only in what depends on it."""
    if owner in alarmed or owner.service in context.serving:
        return owner in alarmed
    return not context.topology.calls or not alarmed.isdisjoint(context.topology.affected_by(owner, None))


def _with_silent_changes(suspects: Sequence[Suspect], context: RankingContext) -> list[Suspect]:
    found = {each.component.owner.name: each for each in suspects}
    for each in silent_changes(suspects, context):
        is_alarming = each.component.name in found and found[each.component.name].is_alarming
        told = round(each.score, 4), "change", each.evidence, each.changes
        found[each.component.name] = Suspect(each.component, *told, is_alarming)
    return list(found.values())


def _lifted(suspects: Sequence[Suspect], context: RankingContext) -> Sequence[Suspect]:
    """The best score stays as it was, unless it was too faint to be named and is lifted to where it is not."""
    scores = [each.score * context.lifts.get(each.component.owner.name, 1) for each in suspects]
    if not context.lifts or not any(scores):
        return suspects
    scale = max(*(each.score for each in suspects), min(max(scores), thresholds.MIN_SCORE)) / max(scores)
    return [replace(each, score=round(score * scale, 4)) for each, score in zip(suspects, scores, strict=True)]


def _own_environment_first(suspects: Sequence[Suspect], context: RankingContext) -> Sequence[Suspect]:
    """Staging cannot break production. It is named only if nobody asked about production, and all is well there."""
    here = [each for each in suspects if each.component.owner.name not in context.elsewhere]
    if not context.is_directed and not separate_faults(sorted(here, key=lambda each: -each.score), context):
        return suspects
    return [
        replace(each, score=round(thresholds.MIN_SCORE * each.score / (1 + each.score), 4), is_alarming=False)
        if each.component.owner.name in context.elsewhere
        else each
        for each in suspects
    ]


def probabilities(scores: Sequence[float], is_named: bool = True) -> list[float]:
    """That each is the cause. They sum to less than one, as the cause may have shown nothing, or not exist."""
    total = sum(score**thresholds.SHARPNESS for score in (*scores, thresholds.NONE_OF_THESE))
    most = thresholds.MAX_PROBABILITY if is_named else thresholds.MAX_UNNAMED
    return [most * score**thresholds.SHARPNESS / total for score in scores]


def separate_faults(suspects: Sequence[Suspect], context: RankingContext) -> list[Suspect]:
    """The first suspect, and each strong one that could not follow from a stronger. None, if there is no alarm."""
    faults: list[Suspect] = []
    if not (context.alerted or any(each.is_alarming for each in suspects)):
        return faults
    for suspect in suspects:
        least = thresholds.SEPARATE_FAULT if faults else thresholds.MIN_SCORE
        if faults and not suspect.is_alarming:
            continue
        if suspect.score >= least and not any(_may_follow(suspect, fault, context) for fault in faults):
            faults.append(suspect)
    return faults


def _may_follow(suspect: Suspect, fault: Suspect, context: RankingContext) -> bool:
    lead, name, topology = suspect.evidence[0], suspect.component.owner.name, context.topology
    if any(name in each.covers for each in fault.evidence):
        return True
    if fault.component.service is None:
        return name in topology.services_on(fault.component.name)
    if lead.family in RESOURCES and fault.reason != "traffic":
        return name in topology.nodes_of(fault.component)
    related = (*topology.callers(fault.component.service), *topology.downstream(fault.component.service))
    if lead.finding:
        return name in related and lead.finding in MAY_FOLLOW
    return weight_of(lead) < CAUSE or not topology.calls or name in related


def on_path(owner: Component, context: RankingContext) -> bool:
    below = context.topology.downstream(context.symptom) if context.symptom else {}
    return not below or owner.service in (None, context.symptom, *below)


def _located(own: Sequence[Signal], lead: Signal) -> Component:
    """The pod, unless its replicas show the same."""
    alike = {signal.component for signal in own if signal.kind == lead.kind and signal.severity >= lead.severity / 2}
    return lead.component if len(alike) == 1 else lead.component.owner
