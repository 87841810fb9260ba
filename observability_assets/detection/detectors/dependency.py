"""Something that its callers find slow or failing, and that wrote no spans of those calls to say so itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.harm import Harm
from observability_assets.detection.panel import Panel
from observability_assets.detection.signal import ComparisonWindow, Component, Family, Signal
from observability_assets.detection.troubles import Trouble, slowness_chart, worst_of
from observability_assets.detection.weights import CAUSE
from observability_assets.detection.wording import listed
from ontology.vocabulary import E2E

# Calls are well if they would have had this many harmed at the others' rate, and had under this share of that.
MIN_MISSED = 3
WELL = 0.2


def signals(panel: Panel, comparison: ComparisonWindow, troubles: Sequence[Trouble], harm: Harm) -> Iterator[Signal]:
    """`troubles` are the outbound calls', and `harm` counts the calls that the other end may be to blame for."""
    targets = panel.column("target")
    worst = [each for each in worst_of(list(troubles), panel.groups("target")) if targets[each.series]]
    for trouble in worst:
        target = targets[trouble.series]
        calls, hurt = _since(trouble, panel, comparison, harm)
        own = targets == target
        sufferers = _sufferers(panel.column("service"), own, hurt, calls)
        if len(sufferers) > 1 or (sufferers and not _is_the_callers(panel, own, sufferers[0], hurt, calls)):
            summary = f"calls to {target} from {listed(sufferers)}, {trouble.where}: {trouble.change}"
            yield replace(trouble, component=Component(target, target)).signal(
                DETECTOR.name, panel, comparison, summary
            )


def _since(trouble: Trouble, panel: Panel, comparison: ComparisonWindow, harm: Harm) -> NDArray[np.float64]:
    """Each series' calls, and those that were harmed beyond the usual."""
    after = panel.ends_us(comparison.window) > trouble.onset.timestamp() * 1e6
    extra = (harm.harmed - harm.expected)[:, after].sum(axis=1)
    return np.stack([harm.spans[:, after].sum(axis=1), np.maximum(extra, 0)])


def _sufferers(
    services: NDArray[np.str_], own: NDArray[np.bool_], hurt: NDArray[np.float64], calls: NDArray[np.float64]
) -> list[str]:
    """The callers that fare about as badly as the worst, in at least one of their operations."""
    series = np.flatnonzero(own & (hurt > 0))
    if not len(series):
        return []
    worst = series[hurt[series].argmax()]
    alike = series[hurt[series] / calls[series] >= WELL * hurt[worst] / calls[worst]]
    amounts = {name: hurt[alike[services[alike] == name]].sum() for name in dict.fromkeys(services[alike])}
    # One stray failure is no second caller.
    return sorted((name for name, amount in amounts.items() if amount > 1), key=lambda name: -amounts[name])


def _is_the_callers(
    panel: Panel, own: NDArray[np.bool_], caller: str, hurt: NDArray[np.float64], calls: NDArray[np.float64]
) -> bool:
    """Whether the one caller that suffers is itself at fault."""
    mine = panel.column("service") == caller
    harmed = own & mine & (hurt > 0)

    def are_well(which: NDArray[np.bool_], rate: float) -> bool:
        missed = rate * calls[which].sum()
        return bool(missed >= MIN_MISSED and hurt[which].sum() < WELL * missed)

    def rate_in(which: NDArray[np.bool_]) -> float:
        return float(hurt[which].sum() / calls[which].sum())

    same_pods, same_calls = (np.isin(each, each[harmed]) for each in (panel.groups("component"), panel.kin))
    rate = rate_in(own & same_pods & same_calls)
    # Its other pods make the same calls, and are well.
    if are_well(same_calls & ~same_pods, rate):
        return True
    # All that it calls is as bad.
    if (elsewhere := same_pods & ~own & (calls > 0)).any() and rate_in(elsewhere) > rate / 2:
        return bool(hurt[elsewhere].sum() >= MIN_MISSED)
    # If its other statements are well, then the way there is, and the fault is in what is asked for.
    return are_well(own & ~mine, rate) and not are_well(own & mine & ~same_calls, rate)


def _chart(request: ChartRequest) -> ChartData | None:
    panel, signal = request.telemetry.outbound, request.signal
    which = (pl.col("target") == signal.component.name) & (pl.col("operation") == signal.subject)
    if signal.family == Family.ERRORS:
        return request.a_minute(panel, which, signal.measured.count or "unanswered", "failed calls a minute")
    return slowness_chart(request, panel, which, "median wait of {component}, ms")


DETECTOR = Detector(
    name="dependency",
    # outbound_call judges the calls once, for both of their ends.
    detect=None,
    weights={Family.LATENCY: CAUSE, Family.ERRORS: CAUSE},
    ontology_class=E2E.TroubledDependency,
    source="traces",
    chart=_chart,
    examples={
        Family.LATENCY: Example("slowest", of_operation=True),
        Family.ERRORS: Example("failed", of_operation=True),
    },
    reason="dependency",
    seen_by_callers=True,
)
