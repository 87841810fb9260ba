"""An index in this process's memory."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl

from observability_assets.knowledge.index import Index
from resources.lake.database import Database
from resources.lake.reader import Reader


@dataclass
class DuckStore:
    db: Database
    similarity: str

    def rows(self, sql: str, parameters: Mapping[str, object]) -> list[tuple[Any, ...]]:
        return self.db.frame(sql, {name: parameters[name] for name in re.findall(r"\$(\w+)", sql)}).rows()


@contextmanager
def duck_store(reader: Reader, index: Index) -> Iterator[DuckStore]:
    width = (
        len(pl.read_parquet(index.path(reader, "vectors"), n_rows=1)["vector"][0]) if "vectors" in index.files else 1
    )
    with reader.db.another() as db:
        for table in index.files:
            columns = f"unit, doc, vector::FLOAT[{width}] AS vector" if table == "vectors" else "*"
            load = f"CREATE TABLE {table} AS SELECT {columns} FROM read_parquet($path, hive_partitioning = false)"
            db.run(load, {"path": str(index.path(reader, table))})
        yield DuckStore(db, f"array_inner_product(vector, $vector::FLOAT[{width}])")
