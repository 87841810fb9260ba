"""Condenses a window's traces to the few paths along which they fail, or are far slower than usual."""

import hashlib
from collections.abc import Iterator

from observability_assets.detection.signal import ComparisonWindow, Component
from observability_assets.investigation.evidence.view import Item, note
from observability_assets.lake.tables import TABLES
from observability_assets.ranking.window import Findings
from resources.config.clock import HOUR, Window, microseconds
from resources.lake.database import named_text
from resources.lake.reader import Reader

# A slow span takes this many times its operation's usual time, and at least this much longer.
SLOW = {"slow_times": 5, "slow_us": 100_000}
# A telling path has this many times its usual traces, and this many besides.
TELLING = {"paths": 3, "least_times": 2, "least_traces": 2}
STEPS_NAMED = 5


def failing_paths(reader: Reader, comparison: ComparisonWindow, found: Findings) -> Iterator[Item]:
    if not found.context.traced:
        return
    hours = {
        hour
        for each in (comparison.window, comparison.baseline)
        for hour in Window(each.start - HOUR, each.end).hours()
    }
    found.telemetry.namesakes.bind_files(
        reader.db, "spans", reader.files("spans", sorted(hours)), TABLES["spans"].schema
    )
    reader.db.run(named_text("observability_assets.rollups", "sql/span_macros.sql"))
    times = map(
        microseconds,
        (comparison.window.start, comparison.window.end, comparison.baseline.start, comparison.baseline.end),
    )
    bounds = dict(zip(("from_us", "to_us", "usual_from_us", "usual_to_us"), times, strict=True))
    rows = reader.db.frame(named_text(__package__, "failing_paths.sql"), bounds | SLOW | TELLING)
    for service, operation, failed, traces, usual, first, path, example in rows.rows():
        way = " → ".join(path if len(path) <= STEPS_NAMED else [path[0], "…", *path[2 - STEPS_NAMED :]])
        how = f"{'fail' if failed else 'are slow'} first in {operation or 'a span'}"
        summary = f"{traces:,} traces {how}, where {usual:,.0f} would be usual; most come by {way}"
        evidence = note(
            "failing_path", summary, max(first, comparison.window.start), Component(service, service), example
        )
        key = hashlib.sha256(f"{service} {summary}".encode()).hexdigest()[:12]
        reasons = ["application_error"] if failed else []
        yield Item(source="traces", key=f"path-{key}", evidence=evidence, about=[service], reasons=reasons)
