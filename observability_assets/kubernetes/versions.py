"""The rows of the table `objects`, which are read as objects only when they are needed."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import polars as pl

from resources.lake.reader import Reader
from resources.sources.kubernetes.objects import Object, parse
from resources.sources.kubernetes.rows import TABLE


class Ref(NamedTuple):
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


def ref_of(found: Object) -> Ref:
    return Ref(found.kind, found.namespace, found.name)


@dataclass(frozen=True, eq=False)
class Version:
    time: datetime
    cluster: str
    seen: str
    kind: str
    namespace: str
    name: str
    body: str

    @property
    def ref(self) -> Ref:
        return Ref(self.kind, self.namespace, self.name)

    @cached_property
    def object(self) -> Object:
        return parse(self.kind, self.body)


def versions_in(reader: Reader, hours: Iterable[datetime]) -> list[Version]:
    """In the order in which they were seen."""
    return [version for path in reader.files(TABLE, hours) for version in _read(path)]


@lru_cache(maxsize=2)
def _read(path: Path) -> list[Version]:
    """Several assets of one run read the same hour. A file never changes."""
    # Of two versions seen at one time, the one that Kubernetes wrote later counts.
    written = pl.col("body").str.extract(r'"resourceVersion":"(\d+)"').cast(pl.UInt64, strict=False)
    rows = pl.read_parquet(path, glob=False).sort("time", written, "segment", maintain_order=True).fill_null("")
    return [Version(*row) for row in rows.select(each.name for each in fields(Version)).iter_rows()]
