"""How much of a service's extra time, or extra failures, each service that it calls accounts for.

Severity says how unusual a change is, and not how large. A cache that goes from 1 ms to 5 ms is far from its usual,
and cannot be why its caller takes a second longer.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from observability_assets.detection.deviation import quantile
from observability_assets.detection.metric_levels import levels
from observability_assets.detection.request_counts import Counts
from observability_assets.detection.signal import ComparisonWindow, Family, Signal
from observability_assets.detection.telemetry import Telemetry
from observability_assets.graph.topology import Topology
from observability_assets.ranking.chains import CALLER_STEPS

# Means add up along a request's path, and these do not.
_NOT_A_MEAN = r"(?i)(^|[^0-9])(50|75|9[059]+)([^0-9]|$)|quantile|percentile|median|max|min(imum)?\b"
# A service that others call too is taken to get at most this many calls for each of one caller's requests.
MAX_SHARED_CALLS = 2

# By caller, callee and family.
Accounts = Mapping[tuple[str, str, Family], float]


def accounts_of(
    telemetry: Telemetry, comparison: ComparisonWindow, signals: Sequence[Signal], topology: Topology
) -> Accounts:
    """For the services that have signals, where both ends report the same metric."""
    panel, troubled = telemetry.metrics, {each.component.service for each in signals if each.component.service}
    if not topology.calls or not panel.covers(comparison):
        return {}
    counter, baseline, window = levels(panel, comparison)
    rows = np.flatnonzero(panel.among("family", Family.LATENCY, Family.ERRORS) & panel.among("service", *troubled))
    samples = np.isfinite(window[rows]).sum(axis=1)
    now = np.nansum(window[rows], axis=1) / np.where(samples, samples, np.nan)
    extra = (now - quantile(baseline[rows], 0.5)) * panel.column("direction")[rows]
    changes = (
        panel.keys[rows]
        .with_columns(series=rows, counter=counter[rows], extra=extra)
        .filter(pl.col("extra").is_finite(), pl.col("counter") | ~pl.col("metric").str.contains(_NOT_A_MEAN))
        .group_by("service", "family", "bare_group", "counter", maintain_order=True)
        .agg(pl.first("series"), extra=pl.when(pl.first("counter")).then(pl.sum("extra")).otherwise(pl.mean("extra")))
    )
    counts, requests = Counts(panel, comparison, counter, baseline, window), {}
    extras: dict[str, dict[tuple[Family, int, bool], float]] = {}
    for service, family, name, is_counter, series, change in changes.rows():
        extras.setdefault(service, {})[Family(family), name, is_counter] = change
        if service not in requests:
            requests[service] = float(np.nansum(window[counts.requests_of(series, "service")]))
    return dict(sorted(_shares(extras, requests, topology), key=lambda each: each[1]))


def _shares(
    extras: Mapping[str, Mapping[tuple[Family, int, bool], float]], requests: Mapping[str, float], topology: Topology
) -> Iterator[tuple[tuple[str, str, Family], float]]:
    for caller, own in extras.items():
        for callee in extras.keys() & set(topology.callees(caller, CALLER_STEPS)):
            calls = requests[callee] / requests[caller] if requests[callee] and requests[caller] else 1
            calls = min(calls, MAX_SHARED_CALLS) if len(topology.callers(callee, 1)) > 1 else calls
            for key in own.keys() & extras[callee].keys():
                family, _, is_counter = key
                if own[key] > 0:
                    yield (
                        (caller, callee, family),
                        max(extras[callee][key], 0) / own[key] * (1 if is_counter else calls),
                    )
