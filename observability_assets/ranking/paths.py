"""The chain that an answer shows for a suspect: from its lead signal up to where the trouble surfaced."""

from collections.abc import Sequence

from observability_assets.detection.signal import Signal
from observability_assets.ranking.chains import best_chains, event_of
from observability_assets.ranking.context import RankingContext
from observability_assets.ranking.explaining import SPREADS_FROM


def path_from(lead: Signal, signals: Sequence[Signal], context: RankingContext) -> tuple[list[Signal], float]:
    """The chain and its score. `signals` are most severe first."""
    owner = lead.component.owner
    start = [owner.name] if owner.service else context.topology.services_on(owner.name)
    above = list(dict.fromkeys(name for service in start for name in (service, *context.topology.callers(service))))
    # One symptom for each service, so that every hop goes somewhere new.
    symptoms: dict[str | None, Signal] = {}
    for signal in signals:
        if signal.family in SPREADS_FROM and signal.onset >= lead.onset and signal is not lead:
            symptoms.setdefault(signal.component.service, signal)
    steps = {signal.id: signal for signal in (lead, *(symptoms[name] for name in above if name in symptoms))}
    events = [event_of(signal) for signal in steps.values()]
    # The symptom that the user named, or else the one furthest up.
    for end in sorted(events[:0:-1], key=lambda event: steps[event.id].component.service != context.symptom):
        if chain := best_chains(events, end, context.topology).get(lead.id):
            return [steps[event.id] for event in chain.events], round(chain.score, 3)
    return [lead], 0.0
