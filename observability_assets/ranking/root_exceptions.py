"""The rollups keep only how an error line begins, so its root exception is looked up in the lake."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from observability_assets.detection.detectors import error_log
from observability_assets.detection.signal import Signal
from observability_assets.detection.stacks import STACK_HINT, STACK_KEYS, with_root, without_frames
from observability_assets.detection.telemetry import Telemetry
from observability_assets.lake.tables import TABLES
from observability_assets.rollups.log_lines import PATTERN
from resources.config.clock import Window
from resources.lake.database import named_text
from resources.lake.reader import Reader

# Of each service's or node's stack traces, the latest so many are read.
MAX_STACKS = 200


def with_root_exceptions(
    reader: Reader, telemetry: Telemetry, window: Window, signals: Sequence[Signal]
) -> list[Signal]:
    """Only summaries change."""
    owners = sorted({each.component.owner.name for each in signals if each.detector == error_log.DETECTOR.name})
    if not owners:
        return list(signals)
    telemetry.namesakes.bind_files(reader.db, "logs", reader.files("logs", window.hours()), TABLES["logs"].schema)
    where = {"owners": owners, "start": window.start, "end": window.end}
    asked = {**where, "hint": STACK_HINT, "keys": list(STACK_KEYS), "most": MAX_STACKS}
    stacks = reader.db.frame(named_text(__package__, "stacks.sql"), asked).with_columns(pattern=PATTERN)
    return [_told(each, telemetry, stacks) if each.detector == error_log.DETECTOR.name else each for each in signals]


def _told(signal: Signal, telemetry: Telemetry, stacks: pl.DataFrame) -> Signal:
    patterns = telemetry.patterns_of(signal.subject)
    own = stacks.filter(pl.col("pattern").is_in(patterns), owner=signal.component.owner.name)
    quoted = max((each for each in patterns if each in signal.summary), key=len, default="")
    if own.is_empty() or not quoted:
        return signal
    before, _, after = signal.summary.rpartition(quoted)
    return replace(signal, summary=before + with_root(without_frames(quoted), own["stack"]) + after)
