"""A changed component that shows nothing itself is a suspect if what depends on it breaks just afterwards."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Protocol

from observability_assets.detection.detectors import weight_of
from observability_assets.detection.signal import RESOURCES, Component, Signal
from observability_assets.kubernetes.finding import MAY_FOLLOW
from observability_assets.ranking import thresholds
from observability_assets.ranking.changes import ODDS, suspect_change
from observability_assets.ranking.context import RankingContext

MAX_NAMED = 4


class Troubled(Protocol):
    """A suspect that has signals of its own."""

    @property
    def component(self) -> Component: ...
    @property
    def score(self) -> float: ...
    @property
    def reason(self) -> str: ...
    @property
    def evidence(self) -> Sequence[Signal]: ...


@dataclass(frozen=True)
class SilentChange:
    component: Component
    score: float
    # The lead signal of each dependent that broke, the earliest first.
    evidence: list[Signal]
    changes: list[Signal]


def silent_changes(suspects: Sequence[Troubled], context: RankingContext) -> Iterator[SilentChange]:
    strong = {each.component.owner.name for each in suspects if each.score >= thresholds.MIN_SCORE}
    # A dependent that calls another has lost its score to that one, but it has broken all the same.
    troubled = {each.component.owner.name: each for each in suspects if _has_broken(each)}
    for name in sorted(context.changes.changes.keys() - strong) if context.changes else ():
        hosted = context.topology.services_on(name)
        changed, dependents = Component(name, None if hosted else name), hosted or context.topology.callers(name, 1)
        broken = [
            troubled[each]
            for each in dependents
            if each in troubled
            and _follows(troubled[each], changed, context)
            and not _has_another_cause(each, dependents, troubled, context)
        ]
        if any(each.component.owner.name in strong for each in broken):
            yield _suspect(changed, sorted(broken, key=_earliest), len(dependents), context)


def _has_broken(suspect: Troubled) -> bool:
    lead = suspect.evidence[0]
    return max(suspect.score, weight_of(lead) * lead.severity) >= thresholds.MIN_SCORE


def _earliest(dependent: Troubled) -> tuple[datetime, float]:
    return dependent.evidence[0].onset, -dependent.score


def _follows(dependent: Troubled, changed: Component, context: RankingContext) -> bool:
    """A change of its own, more traffic or a full resource of its own would account for it better."""
    lead = dependent.evidence[0]
    if dependent.reason in ("change", "traffic") or (changed.service and lead.family in RESOURCES):
        return False
    # What is wrong in its own objects has no cause elsewhere.
    if lead.finding and lead.finding not in MAY_FOLLOW:
        return False
    if not changed.service and changed.name not in context.topology.nodes_of(dependent.component):
        return False
    changes = suspect_change(context.changes, lead, changed)
    return bool(changes) and changes[0].severity >= thresholds.CHANGE_AS_REASON


def _has_another_cause(
    name: str, dependents: Sequence[str], troubled: Mapping[str, Troubled], context: RankingContext
) -> bool:
    below = {*context.topology.callees(name), *context.topology.nodes_of(troubled[name].component)} - {*dependents}
    return any(troubled[each].score > troubled[name].score for each in below & troubled.keys())


def _suspect(changed: Component, broken: Sequence[Troubled], dependents: int, context: RankingContext) -> SilentChange:
    names = [each.component.owner.name for each in broken]
    change, *commit = suspect_change(context.changes, broken[0].evidence[0], changed)
    # One that fails because it calls another of them is no second witness.
    witnesses = sum(not {*context.topology.callees(name)} & {*names} for name in names)
    is_convincing = witnesses > 1 or (changed.name not in context.traced_services and 2 * len(broken) >= dependents)
    credit = 1 + thresholds.CHANGE_BOOST if is_convincing else thresholds.LONE_DEPENDENT
    what, odds, rest = change.summary.partition(ODDS)
    listed = ", ".join(names[:MAX_NAMED]) + (" and others" if len(names) > MAX_NAMED else "")
    told = f"{what}; then {len(names)} of the {dependents} that depend on it broke: {listed}{odds}{rest}"
    return SilentChange(
        changed,
        math.hypot(*(each.score for each in broken)) * change.severity * credit,
        [each.evidence[0] for each in broken[:MAX_NAMED]],
        [replace(change, summary=told), *commit],
    )
