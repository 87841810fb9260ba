"""The signals and alerts that a tenant has said not to mind: its mutes, and its maintenance windows."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl

from observability_assets.detection.signal import Signal
from resources.config.settings import Maintenance, Mute

_NAMES = pl.Schema(dict.fromkeys(("component", "service", "subject"), pl.String()))


def is_muted(mutes: Sequence[Mute]) -> pl.Expr:
    """Of rows of signals."""
    matches = (
        _is_about([each.component]) & _is_like("subject", each.signal) & _is_within(each.start, each.end)
        for each in mutes
    )
    return pl.any_horizontal(pl.lit(False), *matches)


def in_maintenance(windows: Sequence[Maintenance]) -> pl.Expr:
    matches = (_is_about(each.components) & _is_within(each.start, each.end) for each in windows)
    return pl.any_horizontal(pl.lit(False), *matches)


def unmuted(signals: Sequence[Signal], mutes: Sequence[Mute]) -> list[Signal]:
    if not (mutes and signals):
        return list(signals)
    rows = pl.DataFrame([(s.component.name, s.component.service, s.subject) for s in signals], _NAMES, orient="row")
    muted = rows.with_columns(detected_at=pl.Series([each.detected_at for each in signals])).select(is_muted(mutes))
    return [each for each, is_out in zip(signals, muted.to_series(), strict=True) if not is_out]


def is_expected(owner: str | None, start: datetime, end: datetime, windows: Sequence[Maintenance]) -> bool:
    """Whether an alert fired within a maintenance window. One that outlasts the window is news after all."""
    covering = [each for each in windows if each.start <= start and end <= each.end]
    about = pl.lit(owner or "").alias("component"), pl.lit(owner, pl.String).alias("service")
    return any(pl.select(about).select(_is_about(each.components)).item() for each in covering)


def _is_about(patterns: Sequence[str]) -> pl.Expr:
    return pl.any_horizontal(_is_like(column, each) for each in patterns for column in ("component", "service"))


def _is_like(column: str, pattern: str) -> pl.Expr:
    """A metric's labels may be left out."""
    regex = ".*".join(map(pl.escape_regex, pattern.split("*")))
    return pl.col(column).str.contains(rf"(?s)^{regex}(\{{.*)?$").fill_null(False)


def _is_within(start: datetime | None, end: datetime | None) -> pl.Expr:
    at = pl.col("detected_at")
    return (at >= start if start else pl.lit(True)) & (at <= end if end else pl.lit(True))
