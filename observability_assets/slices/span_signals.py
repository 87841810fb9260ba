"""Slices as signals: of one service or dependency, or of a zone, node or customer that cuts across services."""

from collections.abc import Callable, Collection, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import polars as pl

from observability_assets.detection.detectors import DETECTORS, dependency, outbound_call, slices
from observability_assets.detection.deviation import severity_of
from observability_assets.detection.signal import Component, Family, Measured, Signal
from observability_assets.detection.wording import listed, percent, scope_words
from observability_assets.slices.search import Pair
from observability_assets.slices.span_keys import Keys, keys_of
from observability_assets.slices.span_sample import NODE_KEY, SEPARATOR, Sample
from observability_assets.slices.span_slice import MIN_COVER, MIN_TRACES, Found, slice_of
from resources.config.clock import EPOCH, MINUTE, floor, microseconds

HARMS = {Family.ERRORS: "failed_first", Family.LATENCY: "slow"}
# The most services that are sliced for one kind of harm, the worst first.
MAX_SLICED = 6
# A stall holds up whatever arrives together, so a slice is called slow only if this share of it is.
MIN_SLOW = 0.2
# A slice is no alarm if less than this share lasted of what the detectors saw there.
MIN_HELD = 0.5
# With fewer harmed spans than this, trouble may have begun this long before it was noticed.
FEW = 30
EARLIER_US = 120_000_000


@dataclass(frozen=True)
class _Search:
    """For one kind of harm."""

    sample: Sample
    keys: Keys
    family: Family
    rows: pl.DataFrame
    signals: Sequence[Signal]
    dependencies: Collection[str]
    detected_at: datetime

    def since_onset(self, which: pl.Expr, signals: Sequence[Signal]) -> pl.DataFrame:
        onset = microseconds(max(signals, key=lambda each: each.severity).onset if signals else EPOCH)
        rows, end = self.rows.filter(which), pl.col("end_us")
        harmed = rows.filter("is_recent", "harmed", end >= onset - EARLIER_US)["end_us"]
        if len(harmed) < FEW:
            onset = min([onset, *harmed])
        return rows.filter(~pl.col("is_recent") | (end >= onset))

    def slice_of(self, rows: pl.DataFrame, allowed: Callable[[Pair], bool]) -> Found | None:
        found = slice_of(self.sample, rows, self.keys, allowed)
        return found if found and (self.family == Family.ERRORS or found.share(inside=True) >= MIN_SLOW) else None

    def signal(self, found: Found, component: Component, summary: str, covers: Set[str] = frozenset()) -> Signal:
        harmed = found.rows.filter("inside", "harmed")
        first = EPOCH + timedelta(microseconds=int(harmed["end_us"].sort()[len(harmed) // 20]))
        # The detectors know of warm-up, of brief pauses and of what comes every day.
        own = [each.held for each in self.signals if each.component.owner.name in (component.owner.name, *covers)]
        inside = scope_words(dict(_scope(found))), found.share(inside=True)
        outside = found.other_value or "the rest", found.share(inside=False)
        return Signal(
            detector=slices.DETECTOR.name,
            family=self.family,
            component=component,
            subject=str(harmed["operation"].mode().sort()[0]),
            onset=max(floor(first, MINUTE), self.sample.period.start),
            detected_at=self.detected_at,
            severity=severity_of(found.support),
            summary=summary,
            scope=_scope(found),
            covers=frozenset(covers),
            alarming=max(own, default=1) >= MIN_HELD,
            measured=Measured(shares=(inside, outside)),
        )


def slice_signals(
    sample: Sample,
    signals: Sequence[Signal],
    dependencies: Collection[str],
    changed: Set[tuple[str, Pair]],
    detected_at: datetime,
) -> Iterator[Signal]:
    """`signals` are the detectors', and `changed` has each service's new versions and variants."""
    if sample.pairs.filter(pl.col("key") != NODE_KEY).is_empty():
        return
    keys = keys_of(sample, changed)
    for family, harm in HARMS.items():
        alike = [each for each in signals if each.family == family and DETECTORS[each.detector].source == "traces"]
        search = _Search(sample, keys, family, sample.rows.with_columns(harmed=harm), alike, dependencies, detected_at)
        yield from _of_services(search)
        yield from _of_dependencies(search)
        has_sick_dependency = any(each.detector == dependency.DETECTOR.name for each in signals)
        yield from _across(search, pl.col("outbound"), requests_too=False) or _across(
            search, ~pl.col("outbound"), requests_too=not has_sick_dependency
        )


def _of_services(search: _Search) -> Iterator[Signal]:
    blamed = [each.component.name for each in search.signals if each.detector == dependency.DETECTOR.name]
    rows = search.rows.filter(~(pl.col("outbound") & pl.col("target").is_in(blamed).fill_null(False)))
    rows = rows.with_columns(target=pl.when("outbound").then("target"))
    harmed = _new_harm(rows, "service", "outbound", "target").filter(pl.col("new") >= MIN_TRACES - 1).head(MAX_SLICED)
    for service, outbound, target in harmed.select("service", "outbound", "target").rows():
        own = [each for each in search.signals if each.component.service == service]
        own = [each for each in own if (each.detector == outbound_call.DETECTOR.name) == outbound]
        which = (pl.col("service") == service) & (pl.col("outbound") == outbound)
        which &= pl.col("target").eq_missing(target) | ~pl.col("outbound")
        found = search.slice_of(search.since_onset(which, own), lambda _: True)
        if not found or (outbound and not own) or _is_just_a_replica(found, search, service):
            continue
        if target in search.dependencies and found.is_own and not search.keys.of_replica & dict(found.pairs).keys():
            # Its other statements are well, so the fault is in what the dependency makes of these.
            blamed_one = Component(target, target)
            yield _of_dependency(search, found, blamed_one)
            yield replace(
                max(own, key=lambda each: each.severity), detector=dependency.DETECTOR.name, component=blamed_one
            )
        else:
            pods = found.rows.filter("inside")["component"].unique()
            calls = f"its calls to {target or 'others'}" if outbound else "its calls"
            summary = f"{service} {_told(found, search.family, calls)}"
            yield search.signal(found, Component(pods[0] if len(pods) == 1 else service, service), summary)


def _is_just_a_replica(found: Found, search: _Search, service: str) -> bool:
    """One sick pod has its own name, address, node and zone, and none of them is why. Its build may be."""
    keys = search.keys
    incidental = [
        pair
        for pair in found.pairs
        if pair[0] in keys.of_replica and not (keys.names_a_build(pair[0]) or keys.was_set(pair, {service}))
    ]
    return bool(incidental) and found.rows.filter("inside")["replica"].n_unique() == 1


def _of_dependencies(search: _Search) -> Iterator[Signal]:
    for signal in [each for each in search.signals if each.detector == dependency.DETECTOR.name][:MAX_SLICED]:
        rows = search.since_onset(pl.col("outbound") & (pl.col("target") == signal.component.name), [signal])
        # The callers' own versions and zones say nothing about the dependency.
        if found := search.slice_of(rows, lambda pair: pair[0] not in search.keys.of_replica):
            yield _of_dependency(search, found, signal.component)


def _of_dependency(search: _Search, found: Found, component: Component) -> Signal:
    return search.signal(found, component, f"{component.name} {_told(found, search.family, 'the calls to it')}")


def _across(search: _Search, which: pl.Expr, requests_too: bool) -> list[Signal]:
    """A slice of replicas or, if `requests_too`, of requests, in which most services suffer."""
    keys, rows = search.keys, search.since_onset(which, search.signals)
    if len(_new_harm(rows, "service").filter(pl.col("new") > 1)) < 2:
        return []

    def allowed(pair: Pair) -> bool:
        return pair not in keys.structural and (requests_too or pair[0] in keys.of_replica)

    if not (found := search.slice_of(rows, allowed)):
        return []
    inside = _new_harm(
        pl.concat([found.rows.filter("inside"), rows.filter(~pl.col("is_recent"))], how="diagonal"), "service"
    )
    suffering = inside.filter(pl.col("new") > 1, pl.col("new") > pl.col("expected"))
    rate = float(suffering["new"].sum()) / max(float(suffering["spans"].sum()), 1)
    well = inside.filter(
        rate * pl.col("spans") >= dependency.MIN_MISSED, pl.col("new") < dependency.WELL * rate * pl.col("spans")
    )
    names = suffering.join(well, on="service", how="anti")["service"].to_list()
    if len(names) < max(2, len(well)):
        return []
    name, nodes = ", ".join(value for _, value in found.pairs), search.sample.pairs.filter(key=NODE_KEY)["value"]
    summary = f"{listed(names)} {_told(found, search.family, 'their calls', plural=True)}"
    component = Component(name, None, "" if name in nodes else "slice")
    return [search.signal(found, component, summary, {*names, *_targets_within(found)})]


def _targets_within(found: Found) -> list[str]:
    """The dependencies that seem sick only from inside the slice."""
    calls = found.rows.filter("outbound", "harmed").drop_nulls("target").group_by("target").agg(pl.mean("inside"))
    return calls.filter(pl.col("inside") >= MIN_COVER)["target"].to_list()


def _new_harm(rows: pl.DataFrame, *by: str) -> pl.DataFrame:
    """The recent spans, those expected to be harmed and those harmed beyond that, the worst first."""
    recent, weight, harmed = pl.col("is_recent"), pl.col("weight"), pl.col("weight") * pl.col("harmed")
    usual = (harmed.filter(~recent).sum() / weight.filter(~recent).sum()).fill_nan(0)
    spans = weight.filter(recent).sum()
    counts = rows.group_by(by).agg(spans=spans, expected=spans * usual, new=harmed.filter(recent).sum() - spans * usual)
    return counts.sort(pl.col("new") / (1 + pl.col("expected")).sqrt(), *by, descending=True)


def _told(found: Found, family: Family, calls: str, plural: bool = False) -> str:
    verb = ("fail" if plural else "fails") if family == Family.ERRORS else ("are slow" if plural else "is slow")
    rest = f"on {found.other_value}" if found.other_value else "of the rest"
    inside, outside = percent(found.share(inside=True)), percent(found.share(inside=False))
    return f"{verb} on {scope_words(dict(_scope(found)))}: {inside} of {calls}, against {outside} {rest}"


def _scope(found: Found) -> tuple[Pair, ...]:
    parts = [part for key, value in found.pairs for part in (*key.split(SEPARATOR), value)]
    return tuple(zip(parts[::2], parts[1::2], strict=False))
