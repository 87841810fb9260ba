"""The call graph around a chain, on a grid: the symptom at the top left, and the cause below it."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from observability_assets.detection.signal import Component
from observability_assets.detection.wording import chance
from observability_assets.graph.topology import Topology
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.context import RankingContext
from observability_assets.reports.report import CallMap, Place

COLUMNS = 4
MAX_PLACES = 16


def call_map(answer: Answer, context: RankingContext, components: Sequence[Component]) -> CallMap:
    topology, chain = context.topology, _chain(answer, context)
    suspects = {cause.owner: cause for cause in answer.causes}
    rows = _rows(chain[::-1], topology, list(suspects))
    top, taken, places = min(rows.values(), default=0), Counter[int](), []
    for name, row in rows.items():
        cause, role = suspects.get(name), "chain" if name in chain else "suspect" if name in suspects else "quiet"
        note = f"suspect, {chance(cause.probability)}" if cause and role == "suspect" else ""
        if name == chain[0]:
            role, note = "cause", "likeliest cause"
        elif name in chain:
            note = "symptom" if name == chain[-1] else "on the way"
        about = {"name": name, "role": role, "note": note, "row": row - top, "column": taken[row]}
        places.append(Place.model_validate(about))
        taken[row] += 1
    calls = [
        (caller, callee) for caller, callee in (*topology.calls, *topology.feeds) if caller in rows and callee in rows
    ]
    services = {*(each.service for each in components if each.service), *(n for call in topology.calls for n in call)}
    return CallMap(places=places, calls=calls, chain=chain, services=len(services))


def _chain(answer: Answer, context: RankingContext) -> list[str]:
    """The places on the first cause's chain, with those between that showed nothing, and on to the symptom."""
    if not answer.likeliest:
        return []
    steps = (answer.evidence[key] for key in answer.causes[0].chain)
    stops = list(dict.fromkeys([answer.likeliest, *(step.owner for step in steps if step.is_signal)]))
    stops += [context.symptom] if context.symptom and context.symptom in context.topology.callers(stops[-1]) else []
    between = (name for below, above in pairwise(stops) for name in (*_between(below, above, context.topology), above))
    return list(dict.fromkeys([stops[0], *between]))


def _between(below: str, above: str, topology: Topology) -> list[str]:
    """On a shortest way up."""
    nearest = {name: place for place, name in enumerate([above, *topology.callees(above)])}
    way = [below]
    while way[-1] != above and way[-1] in nearest:
        way.append(min((name for name in topology.callers(way[-1], 1) if name in nearest), key=nearest.__getitem__))
    return way[1:-1]


def _rows(anchors: Sequence[str], topology: Topology, suspects: Sequence[str]) -> dict[str, int]:
    """Outwards from the cause, with a caller above and a callee below. Suspects get the room first.

    What shows nothing is drawn only if it is next to an anchor.
    """
    rows = {name: row for row, name in enumerate(anchors)}
    queue = list(anchors[::-1])
    for wanted, origins in ((set(suspects), queue), (None, anchors[::-1])):
        for name in origins:
            fed = [consumer for producer, consumer in topology.feeds if producer == name]
            feeding = [producer for producer, consumer in topology.feeds if consumer == name]
            above = [*topology.callers(name, 1), *feeding, *topology.services_on(name)]
            for step, others in ((1, [*topology.callees(name, 1), *fed]), (-1, above)):
                for other in (each for each in others if each not in rows and (wanted is None or each in wanted)):
                    if len(rows) < MAX_PLACES and list(rows.values()).count(rows[name] + step) < COLUMNS:
                        rows[other] = rows[name] + step
                        queue.append(other)
    return rows
