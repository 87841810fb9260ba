"""Changes as evidence: whether one could act when the trouble began, and how often there is one by chance."""

import re
from dataclasses import replace
from datetime import timedelta

from observability_assets.detection.signal import Component, Family, Signal
from observability_assets.detection.wording import in_minutes, percent
from observability_assets.ranking import thresholds
from observability_assets.ranking.change_history import HISTORY, Change, History, read_history
from resources.config.clock import MINUTE

__all__ = ["HISTORY", "ODDS", "TIMING", "Change", "History", "read_history", "suspect_change"]

# In a summary, what comes between the change itself and how likely it is to be a coincidence.
ODDS = " (one this close has a"
# In a summary, how long before its own component's trouble the change came.
TIMING = re.compile(r" (?:in the same minute|(?:under a minute|\d+ min) before)(?=: )")
# Trouble that builds up, and so shows long after its cause.
GRADUAL = (Family.MEMORY, Family.OOM, Family.GC, Family.DISK, Family.POOL, Family.QUEUE)


def suspect_change(history: History | None, lead: Signal, changed: Component | None = None) -> list[Signal]:
    """The change that best accounts for the signal, and the commit behind that: none, one or both.

    It is a change to the signal's owner, unless `changed` is given.
    """
    if not history:
        return []
    owner = changed or lead.component.owner
    # An onset is only known to the minute.
    before = [each for each in history.changes.get(owner.name, ()) if each.at < lead.onset + MINUTE]
    change = max(before, key=lambda each: (_fit(each, lead), each.at, each.iri), default=None)
    if not change or not (fit := _fit(change, lead)):
        return []
    chance = history.chance(owner.name, _delay(change, lead))
    summary = f"{change.kind} {_how_long_before(change, lead)}: {change.summary}"
    # A finding shows what is wrong, so the odds of a coincidence would add nothing.
    if not lead.finding:
        summary += (
            f"{ODDS} {percent(chance)} chance here, and {percent(history.base_rate)} of hours have a change somewhere)"
        )
    strength = round((1 - chance) * fit, 4)
    signal = Signal("change", Family.OTHER, owner, change.iri, change.at, lead.detected_at, strength, summary)
    if not (commit := change.commit):
        return [signal]
    named = f"commit {commit.iri.rsplit('/', 1)[-1][:7]}: {commit.summary}"
    return [signal, replace(signal, subject=commit.iri, onset=commit.at, summary=named)]


def _how_long_before(change: Change, lead: Signal) -> str:
    # An onset is only known to the minute, so within it the order is not known.
    return "in the same minute" if change.at >= lead.onset else f"{in_minutes(lead.onset - change.at)} before"


def _delay(change: Change, lead: Signal) -> timedelta:
    """From when it began to serve requests, if that is known."""
    is_live = change.first_seen and change.first_seen < lead.onset + MINUTE
    return max(lead.onset - (change.first_seen if is_live and change.first_seen else change.at), timedelta())


def _fit(change: Change, lead: Signal) -> float:
    """From 0 to 1: how well such a change, that long before, accounts for such trouble."""
    effect = thresholds.CHANGE_EFFECTS.get(change.kind, thresholds.CHANGE_EFFECTS["other"])
    if change.first_seen and not change.flag:
        effect = thresholds.SEEN_RELEASE
    if lead.family in GRADUAL and change.kind != "restart":
        effect = effect._replace(prompt=thresholds.GRADUAL_CHANGE, stale=thresholds.STALE_CHANGE)
    timing = (effect.stale - _delay(change, lead)) / (effect.stale - effect.prompt)
    return effect.weight * min(max(timing, 0.0), 1.0)
