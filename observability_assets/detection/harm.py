"""Which of a panel's spans failed or were slow, and how many of them would have been anyway."""

from dataclasses import dataclass

import numpy as np

from observability_assets.detection import thresholds
from observability_assets.detection.deviation import quantile
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.signal import ComparisonWindow
from observability_assets.detection.span_panels import OCTAVES, over


@dataclass(frozen=True)
class Harm:
    """One row a series, and one column for each of the window's minutes."""

    spans: Matrix
    harmed: Matrix
    expected: Matrix


@dataclass(frozen=True)
class Tail(Harm):
    """The spans that took longer than their series hardly ever does."""

    limit_us: Matrix
    # About how long the slow ones took, together.
    lost_us: Matrix
    # The same for the baseline's minutes.
    harmed_before: Matrix


def failures(panel: Panel, comparison: ComparisonWindow, name: str = "failed_first") -> Harm:
    spans, failed = (np.nan_to_num(panel.values(each, comparison.window)) for each in ("spans", name))
    share = _usual_share(panel, *(_total(panel, each, comparison) for each in (name, "spans")))
    return Harm(spans, failed, spans * share[:, None])


def tail(panel: Panel, comparison: ComparisonWindow) -> Tail:
    """A fault that slows a tenth of the requests leaves the median where it was."""
    timed, limits = _total(panel, "timed", comparison), 2.0 ** np.array(OCTAVES)
    before, during = (
        np.nan_to_num(np.stack([panel.values(over(octave), period) for octave in OCTAVES], axis=1))
        for period in (comparison.baseline, comparison.window)
    )
    usual = quantile(panel.usual("self_us", comparison), 0.5)
    rare = panel.among_replicas(before.sum(axis=2)) <= thresholds.TAIL_SHARE * panel.among_replicas(timed)[:, None]
    beyond = rare & (limits >= thresholds.TAIL_FACTOR * usual[:, None])
    rows, first = np.arange(len(timed)), beyond.argmax(axis=1)
    during = during * beyond[:, :, None]
    # Those within an octave are taken to lie in its middle.
    lost = (-np.diff(during, axis=1, append=0) * (beyond * limits * 2**0.5)[:, :, None]).sum(axis=1)
    spans = np.nan_to_num(panel.values("timed", comparison.window))
    share = _usual_share(panel, before[rows, first].sum(axis=1), timed) * beyond.any(axis=1)
    slow_before = before[rows, first] * beyond.any(axis=1)[:, None]
    return Tail(spans, during[rows, first], spans * share[:, None], limits[first], lost, slow_before)


def _total(panel: Panel, name: str, comparison: ComparisonWindow) -> Matrix:
    return np.asarray(np.nansum(panel.values(name, comparison.baseline), axis=1))


def _usual_share(panel: Panel, harmed: Matrix, spans: Matrix) -> Matrix:
    """The service's, so that a new pod is judged too, unless this pod has always been worse."""
    pooled = (panel.among_replicas(harmed) + 0.5) / (panel.among_replicas(spans) + 1)
    return np.asarray(np.maximum(pooled, (harmed - np.sqrt(harmed)) / (spans + 1)))
