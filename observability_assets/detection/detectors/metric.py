"""A metric that leaves its usual level, in the direction that is bad for its family."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from observability_assets.baselines.thresholds import MIN_DAYS
from observability_assets.detection import thresholds
from observability_assets.detection.charts import ChartData, ChartRequest
from observability_assets.detection.detector import Detector, Example
from observability_assets.detection.deviation import (
    Deviation,
    deviations,
    finite_counts,
    group_quantile,
    level_shift,
    quantile,
    severity_of,
    spread,
)
from observability_assets.detection.drift import drifts
from observability_assets.detection.expiry import expiries, seconds_left
from observability_assets.detection.familiarity import ceilings, familiarity
from observability_assets.detection.metric_history import Bands, running_level
from observability_assets.detection.metric_levels import RARE_EVENTS, levels
from observability_assets.detection.panel import Matrix, Panel
from observability_assets.detection.request_counts import Counts
from observability_assets.detection.signal import ComparisonWindow, Component, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.detection.weights import CAUSE, HINT, SYMPTOM
from observability_assets.detection.wording import number
from ontology.vocabulary import METRIC

# The smallest spread of a utilisation, as a share of the whole.
UTILISATION_FLOOR = 0.02
# A utilisation this high is saturated, and is a signal however much it usually varies, unless it is usually near it.
SATURATED = 0.95
USUALLY_BUSY = 0.8
ONE_A_MINUTE = 1 / 60
# These are trouble for as long as they last. Any other level may just be the new normal, unless it is saturated.
HARMFUL = (Family.LATENCY, Family.ERRORS, Family.QUEUE, Family.POOL, Family.THROTTLING)


def detect(telemetry: Telemetry, comparison: ComparisonWindow) -> Iterator[Signal]:
    panel = telemetry.metrics
    if not panel.covers(comparison):
        return
    owner = cache(partial(_owner, panel, telemetry.nodes_at(comparison.window.end)))
    for series, signal in (*_shifts(telemetry, comparison, owner), *_endings(panel, comparison)):
        if component := owner(series):
            yield replace(signal, component=component, measured=replace(signal.measured, series=(series,)))


def _owner(panel: Panel, node_of: Mapping[str, str], series: int) -> Component | None:
    """Some collectors repeat a node's metrics on each of its pods."""
    component = panel.component(series)
    if not panel.column("about_node")[series]:
        return component
    if component.name in node_of:
        return Component(node_of[component.name], None)
    return None if component.level == "pod" else component


def _worth_telling(
    panel: Panel, severities: Mapping[int, float], owner: Callable[[int], Component | None]
) -> list[int]:
    """Only the most severe of a component's series with one name is reported, and describing a shift is slow."""
    worst: dict[object, int] = {}
    for series in sorted(severities, key=lambda series: -severities[series]):
        if severities[series] >= thresholds.MIN_SEVERITY and (component := owner(series)):
            worst.setdefault((component, panel.key(series, "family"), panel.key(series, "metric")), series)
    return sorted(worst.values())


def _shifts(
    telemetry: Telemetry, comparison: ComparisonWindow, owner: Callable[[int], Component | None]
) -> Iterator[tuple[int, Signal]]:
    panel = telemetry.metrics
    counter, baseline, window = levels(panel, comparison)
    usual, scale = usual_and_scale(panel, comparison, counter, baseline, window)
    # A baseline that the user names is the only one.
    bands = None if comparison.known_good else telemetry.bands(comparison.window, counter)
    direction, full, names = panel.column("direction"), panel.column("full"), panel.column("name_group")
    once, counts = panel.among("family", *RARE_EVENTS), Counts(panel, comparison, counter, baseline, window)
    is_enough = once | _follows_another(bands, baseline, window) if bands else once
    is_enough = is_enough | comparison.one_is_enough
    shift = level_shift(window, usual, _at_limit(full, window, usual, scale), direction, is_enough)
    earlier = partial(_deviations_of, panel, baseline, usual, scale)
    shift = replace(shift, before=earlier)

    @cache
    def precedents(group: int) -> Matrix:
        alike = np.flatnonzero(names == group)
        return earlier(alike, alike)

    def signal(series: int, found: Deviation, alike: Matrix | None = None, ending: str = "") -> Signal:
        times, unit = _unit(panel, counter, series)
        change = f"{number(found.usual[series] * times)} → {number(found.observed[series] * times)}{unit}{ending}"
        name, family = panel.column("metric")[series], Family(panel.column("family")[series])
        summary = f"{_title(panel, series)} {change}"
        told = found.signal(series, panel, comparison, DETECTOR.name, family, name, summary, alike)
        told = replace(told, load=counts.load_on(series))
        if found is shift and family == Family.ERRORS and (size := counts.excess_failures(series)) is not None:
            return replace(told, held=min(severity_of(size) / max(told.severity, thresholds.MIN_SEVERITY), 1))
        if family == Family.LATENCY and (requests := counts.requests_a_sample(series)) is not None:
            return replace(told, held=found.held(series, panel, comparison, requests / thresholds.ENOUGH_REQUESTS))
        return replace(told, at_limit=_is_at_limit(family, full[series], found.observed[series], told.rose))

    ceiling = ceilings(panel, bands, window) if bands else np.full_like(usual, np.nan)
    severities, endings = {}, {}
    for series in (each for each in shift.unusual() if not panel.among("family", Family.EXPIRY)[each]):
        change = usual[series], shift.observed[series], ceiling[series]
        share, endings[series] = familiarity(bands, series, *change) if bands and not once[series] else (1, "")
        severities[series] = round(shift.severity(series, precedents(names[series])) * share, 4)
    for series in _worth_telling(panel, severities, owner):
        found = signal(series, shift, precedents(names[series]), endings[series])
        yield series, replace(found, severity=severities[series])
    if bands and (bands.days >= MIN_DAYS).any():
        lasting = _lasting(panel, bands, baseline, window, running_level(panel, comparison, baseline, window))
        is_news = (shift.size < lasting.size) & ~(lasting.observed <= ceiling)
        for series in (each for each in lasting.unusual() if is_news[each]):
            yield series, signal(series, lasting, ending=f", above its band of {bands.days[series]:.0f} days")
    for each in drifts(panel, bands, window) if bands else ():
        name, family = panel.key(each.series, "metric"), Family(panel.key(each.series, "family"))
        summary, now = f"{_title(panel, each.series)} {each.words}", comparison.window
        told = name, now.start, now.end, each.severity, summary
        yield each.series, Signal(DETECTOR.name, family, panel.component(each.series), *told, at_limit=each.is_urgent)


def _is_at_limit(family: Family, full: float, value: float, rose: bool) -> bool:
    if not rose:
        # What is left of something, such as replicas or free space, has run out.
        return family != Family.OTHER and value <= (1 - thresholds.NEARLY_FULL) * full
    # A "utilisation" that stops at 1 is a fraction.
    return bool(full) and (value >= thresholds.NEARLY_FULL * full or thresholds.NEARLY_FULL <= value <= 1)


def _follows_another(bands: Bands, baseline: Matrix, window: Matrix) -> NDArray[np.bool_]:
    """Which series have one sample in the window, as they report seldom, and had left their band at the one before."""
    found = (bands.days >= MIN_DAYS) & (np.isfinite(window).sum(axis=1) == 1)
    backwards = baseline[found, ::-1]
    last = backwards[np.arange(len(backwards)), np.isfinite(backwards).argmax(axis=1)]
    found[found] = (last < bands.low[found]) | (last > bands.high[found])
    return np.asarray(found)


def _lasting(panel: Panel, bands: Bands, baseline: Matrix, window: Matrix, level: Matrix) -> Deviation:
    """A fault that has filled the hour before still leaves its band. The band's edge is the least deviation."""
    now, full, usual = quantile(window, 0.5), panel.column("full"), bands.expected
    is_harmful = panel.among("family", *HARMFUL) | (full > 0) & (now >= SATURATED * full) & (
        usual < USUALLY_BUSY * full
    )
    is_above = (np.minimum(now, np.fmax.reduce(level, axis=1)) > bands.level_high) & (bands.days >= MIN_DAYS)
    scale = np.maximum((bands.level_high - usual) / thresholds.MIN_DEVIATION, _floor(panel, window, usual))
    scale = np.where(scale > 0, scale, now / thresholds.HALF_SEVERITY)
    shift = level_shift(window, usual, _at_limit(full, window, usual, scale))
    size = np.where(is_harmful & is_above & (panel.column("direction") > 0), shift.size, 0)
    return replace(shift, size=size, before=partial(_deviations_of, panel, baseline, usual, scale))


def _deviations_of(
    panel: Panel, values: Matrix, usual: Matrix, scale: Matrix, rows: NDArray[np.intp], like: NDArray[np.intp]
) -> Matrix:
    scales = _at_limit(panel.column("full")[like], values[rows], usual[like], scale[like])
    return deviations(values[rows], usual[like], scales, panel.column("direction")[like])


def _endings(panel: Panel, comparison: ComparisonWindow) -> Iterator[tuple[int, Signal]]:
    for each in expiries(panel, comparison):
        signal = Signal(
            detector=DETECTOR.name,
            family=Family.EXPIRY,
            component=panel.component(each.series),
            subject=panel.key(each.series, "metric"),
            onset=panel.start_of(comparison.window, each.onset),
            detected_at=comparison.window.end,
            severity=each.severity,
            summary=f"{_title(panel, each.series)} {each.words}",
            rose=False,
        )
        yield each.series, signal


def _title(panel: Panel, series: int) -> str:
    name, own_family = panel.column("metric")[series], panel.column("own_family")[series]
    return f"{own_family}: {name}" if own_family else str(name)


def _floor(panel: Panel, window: Matrix, usual: Matrix) -> Matrix:
    """A change is small if it is small beside the series' own level, or beside that metric's level elsewhere."""
    elsewhere = group_quantile(np.abs(usual), panel.column("name_group"), 0.75)
    floor = np.maximum(panel.column("floor") * np.maximum(np.abs(usual), elsewhere), panel.column("min_spread"))
    # A "utilisation" that never passes 1 is a fraction.
    full, highest = panel.column("full"), np.fmax.reduce(np.abs(window), axis=1)
    is_share = (full == 1) | (np.fmax(highest, elsewhere) > 1)
    return np.asarray(np.maximum(floor, np.where(is_share, UTILISATION_FLOOR * full, 0)))


def usual_and_scale(
    panel: Panel, comparison: ComparisonWindow, counter: NDArray[np.bool_], baseline: Matrix, window: Matrix
) -> tuple[Matrix, Matrix]:
    usual = quantile(baseline, 0.5)
    floor, highest = _floor(panel, window, usual), np.fmax.reduce(np.abs(window), axis=1)
    # A series that was always zero has no scale, so any lasting change gets a medium severity.
    from_zero = highest / thresholds.HALF_SEVERITY
    if (failures := counter & panel.among("family", Family.ERRORS)).any():
        # Failures come whole: a stray one is no news where there were some before, and a burst is news anywhere.
        floor = np.where(failures, np.maximum(floor, np.minimum(np.fmax.reduce(baseline, axis=1), ONE_A_MINUTE)), floor)
        from_zero = np.where(failures, np.minimum(from_zero, ONE_A_MINUTE), from_zero)
    scale = np.maximum(spread(baseline, usual, comparison), floor)
    # A few samples understate how much a series varies.
    scale *= 1 + (thresholds.FEW_SAMPLES / np.maximum(finite_counts(baseline), 1)) ** 2
    return usual, np.asarray(np.where(scale == 0, from_zero, scale))


def _at_limit(full: Matrix, values: Matrix, usual: Matrix, scale: Matrix) -> Matrix:
    """Each sample's scale. A busy resource has little room to rise, so using up all its room is severe in itself."""
    had_room = (full > 0) & (usual < USUALLY_BUSY * full)
    by_room = np.minimum(scale, (full - usual) / thresholds.HALF_SEVERITY)
    return np.where(had_room[:, None] & (values >= SATURATED * full[:, None]), by_room[:, None], scale[:, None])


def _unit(panel: Panel, counter: NDArray[np.bool_], series: int) -> tuple[int, str]:
    """What its values are multiplied by when they are shown, and their unit then."""
    if not (counter[series] or panel.among("type", "rate")[series]):
        return 1, ""
    return (60, " a minute") if panel.among("family", *RARE_EVENTS)[series] else (1, " a second")


def _chart(request: ChartRequest) -> ChartData | None:
    panel, comparison = request.telemetry.metrics, request.comparison
    if not len(rows := request.rows(panel, request.of("metric"))):
        return None
    if request.signal.family == Family.EXPIRY:
        before, during = (seconds_left(panel, rows[:1], each)[0] for each in (comparison.baseline, comparison.window))
        return ChartData(panel, before / 60, during / 60, f"minutes left of {request.signal.subject}")
    counter, baseline, window = levels(panel, comparison)
    times, unit = _unit(panel, counter, rows[0])
    return request.level(panel, rows, baseline, window, "{metric}" + unit, times)


DETECTOR = Detector(
    name="metric",
    version=6,
    detect=detect,
    weights={
        Family.CPU: CAUSE,
        Family.MEMORY: CAUSE,
        Family.DISK: CAUSE,
        Family.NETWORK: CAUSE,
        Family.LIVENESS: CAUSE,
        Family.POOL: CAUSE,
        Family.GC: CAUSE,
        Family.THROTTLING: CAUSE,
        Family.RESTARTS: CAUSE,
        Family.OOM: CAUSE,
        Family.EXPIRY: CAUSE,
        # Work piles up behind any fault, in the consumer or in what it calls.
        Family.QUEUE: SYMPTOM,
        Family.LATENCY: SYMPTOM,
        Family.ERRORS: SYMPTOM,
        Family.TRAFFIC: HINT,
        Family.OTHER: HINT,
    },
    ontology_class=METRIC.Anomaly,
    source="metrics",
    chart=_chart,
    examples={Family.CPU: Example("slowest")},
    inclusive=True,
    discounted_at_leaf=True,
    follows=("config_change",),
)
