"""A dataset's schema, which also says how its value is written and previewed."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, get_args

import polars as pl
import pyarrow as pa
from pydantic import TypeAdapter
from pyoxigraph import Quad, RdfFormat, Triple, parse

from ontology.vocabulary import shorten
from resources.lake.database import arrow_schema, as_arrow, write_parquet

PREVIEW_ROWS = 8


class Format(Protocol):
    @property
    def suffix(self) -> str: ...

    def columns(self) -> dict[str, str]:
        """Each with its type."""

    def write(self, value: Any, path: Path) -> int:
        """Returns the number of rows."""

    def preview(self, path: Path) -> pl.DataFrame: ...


@dataclass(frozen=True)
class Parquet:
    """The value is any number of Polars or Arrow tables, in order."""

    schema: Mapping[str, Any]
    # The column whose highest values are previewed.
    top_by: str | None = None
    suffix = ".parquet"

    def columns(self) -> dict[str, str]:
        return {name: str(kind) for name, kind in self.schema.items()}

    def write(self, value: Iterable[pl.DataFrame | pa.Table], path: Path) -> int:
        parts = (as_arrow(part) if isinstance(part, pl.DataFrame) else part for part in value)
        return write_parquet(self._arrow_schema, parts, path)

    @cached_property
    def _arrow_schema(self) -> pa.Schema:
        return arrow_schema(self.schema)

    def preview(self, path: Path) -> pl.DataFrame:
        rows = pl.scan_parquet(path, glob=False)
        return (rows.sort(self.top_by, descending=True) if self.top_by else rows).head(PREVIEW_ROWS).collect()


@dataclass(frozen=True)
class Json:
    """The value is a Pydantic model, or a list or dictionary of them."""

    kind: Any
    suffix = ".json"

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.kind)

    def columns(self) -> dict[str, str]:
        model = (get_args(self.kind) or [self.kind])[-1]
        return {name: _type_name(field.annotation) for name, field in model.model_fields.items()}

    def write(self, value: Any, path: Path) -> int:
        path.write_bytes(self._adapter.dump_json(value))
        return len(value) if get_args(self.kind) else 1

    def preview(self, path: Path) -> pl.DataFrame:
        value = json.loads(path.read_bytes())
        rows = value if isinstance(value, list) else list(value.values()) if get_args(self.kind) else [value]
        return pl.DataFrame([{name: _text(cell) for name, cell in row.items()} for row in rows[-PREVIEW_ROWS:]])


@dataclass(frozen=True)
class Rdf:
    """The value is triples, or quads. They are sorted, so that the same facts always make the same file."""

    syntax: RdfFormat

    @property
    def suffix(self) -> str:
        return f".{self.syntax.file_extension}"

    def columns(self) -> dict[str, str]:
        triple = {"subject": "IRI", "predicate": "IRI", "object": "IRI or literal"}
        return {**triple, "graph": "IRI"} if self.syntax.supports_datasets else triple

    def write(self, value: Iterable[Triple | Quad], path: Path) -> int:
        lines = sorted({f"{statement} .\n" for statement in value})
        path.write_text("".join(lines), encoding="utf-8")
        return len(lines)

    def preview(self, path: Path) -> pl.DataFrame:
        quads = islice(parse(path=path, format=self.syntax), PREVIEW_ROWS)
        rows = [[shorten(getattr(term, "value", str(term))) for term in quad.triple] for quad in quads]
        return pl.DataFrame(rows, ["subject", "predicate", "object"], orient="row")


TRIPLES, QUADS = Rdf(RdfFormat.N_TRIPLES), Rdf(RdfFormat.N_QUADS)


def _type_name(annotation: Any) -> str:
    name = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    return re.sub(r"(\w+\.)+", "", name)


def _text(cell: object) -> str:
    return cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
