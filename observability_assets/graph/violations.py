"""Leads from a violation back to the row, file and line that it came from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl
from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from ontology.gate import Violation
from ontology.vocabulary import CORR, OPS, SLACK
from resources.config.clock import parse_time

# What a node is known by, the most telling first.
_TITLES = (CORR.summary, SLACK.text, OPS.name)
_BOOKKEEPING = ("line", "source", "source_line", "source_file")


def explained(found: Sequence[Violation], delta: Path, segments: Mapping[Path, str]) -> list[dict[str, str]]:
    """`segments` are the landed rows behind the delta, each with the file that it came from."""
    literals: dict[str, dict[NamedNode, str]] = defaultdict(dict)
    for quad in parse(path=delta, format=RdfFormat.N_TRIPLES):
        if isinstance(quad.object, Literal) and isinstance(quad.subject, NamedNode):
            literals[quad.subject.value][quad.predicate] = quad.object.value
    tables = [
        pl.read_parquet(path, glob=False).with_columns(source_file=pl.lit(name)) for path, name in segments.items()
    ]
    rows = pl.concat(tables, how="diagonal_relaxed") if tables else None
    return [_explained(each, literals[each.node], rows) for each in found]


def one_line(violation: Mapping[str, str]) -> str:
    where = ", line ".join(filter(None, [violation["file"], violation["line"]]))
    what = " ".join(filter(None, [violation["at"], violation["what"]])) or violation["node"]
    return ": ".join(filter(None, [where, what, f"{violation['path']} ({violation['rule']})", violation["message"]]))


def _explained(violation: Violation, said: Mapping[NamedNode, str], rows: pl.DataFrame | None) -> dict[str, str]:
    row = _row_behind(said, rows) if rows is not None else None
    first = row.row(0, named=True) if row is not None else {}
    cells = [name for name, value in first.items() if value is not None and name not in _BOOKKEEPING]
    return {
        "message": violation.message,
        "what": next((said[each] for each in _TITLES if each in said), ""),
        "at": said.get(CORR.at, ""),
        "file": first.get("source_file", ""),
        "line": str(first.get("source_line") or ""),
        "row": row.select(cells).write_ndjson().strip() if row is not None else "",
        "path": violation.path,
        "rule": violation.rule,
        "node": violation.node,
    }


def _row_behind(said: Mapping[NamedNode, str], rows: pl.DataFrame) -> pl.DataFrame | None:
    """The row with the node's time that shares most of its texts. A node with no time must share one."""
    shared = pl.sum_horizontal(pl.col(pl.String).exclude(*_BOOKKEEPING).is_in(list(said.values())))
    if CORR.at in said and (times := [name for name, kind in rows.schema.items() if kind == pl.Datetime]):
        fitting = rows.filter(pl.any_horizontal(pl.col(times) == parse_time(said[CORR.at])))
    else:
        fitting = rows.filter(shared > 0)
    return fitting.sort(shared, descending=True, maintain_order=True).head(1) if len(fitting) else None
