"""The path by which a cause's evidence reaches the services above it."""

from collections.abc import Sequence
from datetime import timedelta

from observability_assets.ranking.causes import SPREADS_FROM
from observability_assets.ranking.topology import Topology
from observability_assets.signals.signal import Signal

LONGEST_HOP = timedelta(minutes=10)
MOST_HOPS = 4


def chain_from(lead: Signal, signals: Sequence[Signal], topology: Topology) -> list[Signal]:
    chain = [lead]
    while len(chain) <= MOST_HOPS:
        last = chain[-1]
        callers = topology.callers(last.component.service or "", steps=2)
        visited = {signal.component.service for signal in chain}
        onward = [
            signal
            for signal in signals
            if signal.component.service in callers.keys() - visited
            and signal.family in SPREADS_FROM
            and timedelta() <= signal.onset - last.onset <= LONGEST_HOP
        ]
        if not onward:
            break
        chain.append(max(onward, key=lambda signal: (signal.severity, signal.id)))
    return chain
