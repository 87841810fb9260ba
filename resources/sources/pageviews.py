"""Replies of Wikimedia's hourly pageviews API."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.records import Row, chunk_of, json_items, parsed


class _Item(BaseModel):
    project: str
    granularity: Literal["hourly"]
    timestamp: str = Field(pattern=r"^\d{10}$")
    views: int
    access: str = "all-access"
    agent: str = "all-agents"


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, [".json", ".jsonl"]):
        yield Reading(file, "usage", chunk_of(_rows(file, options)))


def _rows(file: Path, options: ReadOptions) -> Iterator[Row]:
    for line, item in json_items(file, options.encoding, "items"):
        yield from parsed(_Item, line, item, _row)


def _row(item: _Item) -> Iterator[Row]:
    stamp = item.timestamp
    time = f"{stamp[:4]}-{stamp[4:6]}-{stamp[6:8]}T{stamp[8:]}:00:00Z"
    yield {"time": time, "component": item.project, "audience": f"{item.agent}, {item.access}", "views": item.views}
