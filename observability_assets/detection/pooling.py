"""Counts of events, added up over a service's pods. Ten pods with three failures each are thirty failures."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from observability_assets.detection import thresholds
from observability_assets.detection.deviation import excess, lasting_excess, severity_of, share_of_severity
from observability_assets.detection.panel import Matrix, Panel, totals
from observability_assets.detection.signal import ComparisonWindow, Component

# A rise is one pod's if it has this share of it.
ONE_POD = 0.9


@dataclass(frozen=True)
class Rise:
    # The series that rose, with their replicas, the one that rose most first.
    series: NDArray[np.intp]
    component: Component
    size: float
    onset: datetime
    # Over those series and the whole window.
    seen: float
    usual: float
    # The share of its severity that lasted.
    held: float

    @property
    def worst(self) -> int:
        return int(self.series[0])

    @property
    def severity(self) -> float:
        return severity_of(self.size)


def rises(
    panel: Panel,
    comparison: ComparisonWindow,
    counts: Matrix,
    expected: Matrix,
    groups: NDArray[np.intp],
    before: Matrix | None = None,
) -> Iterator[Rise]:
    """One for each group that is unusual as a whole, in one of its operations or on one of its pods.

    `before` has the baseline's counts.
    """
    counts, expected = np.nan_to_num(counts), np.nan_to_num(expected)
    if not counts.any():
        return
    ways = (np.arange(len(counts)), panel.kin, groups)
    found = [excess(totals(counts, each), totals(expected, each)) for each in ways]
    sizes = np.stack([each.size[way] for each, way in zip(found, ways, strict=True)])
    extra = (counts - expected).sum(axis=1)
    # An operation that fails all the time, and no more than usual now, would only blur the count.
    rose = sizes[:2].max(axis=0) >= thresholds.MIN_DEVIATION / 6
    if not len(unusual := np.unique(groups[sizes.max(axis=0) >= thresholds.MIN_DEVIATION])):
        return
    # Thousands of log lines may rise at once, so a rise must not cost a look at every series.
    members_of, shared_extra = [*map(_index, ways)], panel.among_replicas(extra)
    for inside in map(members_of[-1], unusual):
        way, best = np.unravel_index(sizes[:, inside].argmax(), (len(ways), len(inside)))
        members = inside[np.isin(panel.kin[inside], panel.kin[inside[rose[inside]]])] if rose[inside].any() else inside
        members = members[np.lexsort((-extra[members], -shared_extra[members]))]
        pods, gains = panel.column("component")[members], np.maximum(extra[members], 0)
        component, clearest = panel.component(members[0]), members_of[way](ways[way][inside[best]])
        seen, due = (np.stack([each[clearest].sum(axis=0), each[members].sum(axis=0)]) for each in (counts, expected))
        earlier = None if before is None else np.nansum(before[clearest], axis=0)
        yield Rise(
            members,
            component if gains[pods == pods[0]].sum() >= ONE_POD * gains.sum() else component.owner,
            float(sizes[way, inside[best]]),
            panel.start_of(comparison.window, found[way].onset[ways[way][inside[best]]]),
            float(counts[members].sum()),
            float(expected[members].sum()),
            share_of_severity(lasting_excess(seen, due, comparison, earlier), sizes[way, inside[best]]),
        )


def _index(groups: NDArray[np.intp]) -> Callable[[int], NDArray[np.intp]]:
    """From a group's number to its series, in order."""
    order = np.argsort(groups, kind="stable")
    starts = np.concatenate([[0], np.bincount(groups).cumsum()])
    return lambda group: order[starts[group] : starts[group + 1]]
