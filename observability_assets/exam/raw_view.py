"""What a model would be shown with no graph: the window's own rows, with no baseline, ranking or topology."""

from collections.abc import Iterator

import polars as pl

from observability_assets.detection.signal import Component
from observability_assets.investigation.evidence.view import MAX_OF_A_SOURCE, Item, Source, View, note, numbered
from observability_assets.ranking.window import Findings
from ontology.closed_lists import allowed
from ontology.vocabulary import RCA
from resources.config.clock import Window
from resources.lake.reader import Reader

_MS = (pl.col("duration_us") // 1000).fill_null(0)
_FAILED = pl.col("failed").fill_null(False)
_OUTCOME = pl.when(_FAILED).then(pl.lit(", failed")).otherwise(pl.lit(""))
# Each table's rows as text, and which of them a person would paste first.
TABLES: dict[str, tuple[Source, pl.Expr, list[pl.Expr]]] = {
    "spans": (
        "traces",
        pl.format("span {}, {} ms{}", pl.col("operation").fill_null(""), _MS, _OUTCOME),
        [_FAILED, _MS],
    ),
    "logs": ("logs", pl.col("message"), [pl.col("message").str.contains("(?i)error|exception|fail|refused|timeout")]),
    "metrics": ("metrics", pl.format("{} = {}", "metric", pl.col("value").round(2)), []),
}


def raw_view(reader: Reader, window: Window, found: Findings) -> View:
    by_table = [list(_items(reader, table, window, found)) for table in TABLES]
    # In turns, so that a prompt has room for each kind.
    items = [rows[n] for n in range(MAX_OF_A_SOURCE) for rows in by_table if n < len(rows)]
    return View(
        start=window.start,
        end=window.end,
        symptom=found.context.symptom,
        suspects=[],
        components=found.owners,
        # With no topology, any row may be a consequence.
        reach={name: sorted(set(found.owners.values())) for name in found.owners.values()},
        items=numbered(items),
    )


def _items(reader: Reader, table: str, window: Window, found: Findings) -> Iterator[Item]:
    if not (files := reader.files(table, window.hours())):
        return
    source, text, first = TABLES[table]
    rows = pl.scan_parquet(files, glob=False).filter(pl.col("time").is_between(window.start, window.end, closed="left"))
    order = [*first, pl.struct("time", "component", text.alias("text")).hash()]
    chosen = rows.top_k(MAX_OF_A_SOURCE, by=order).sort(order, descending=True)
    for number, (at, name, said) in enumerate(chosen.select("time", "component", text.alias("text")).collect().rows()):
        if owner := found.owners.get(name):
            evidence = note("raw", said or "", at, Component(owner, owner))
            reasons = sorted(allowed(RCA.reason))
            yield Item(
                source=source,
                key=f"{table}-{number}",
                evidence=evidence,
                about=[owner],
                reasons=reasons,
                is_signal=True,
            )
