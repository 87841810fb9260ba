"""Alertmanager's webhook payloads, and the replies of its `/api/v2/alerts`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel

from resources.sources.labels import COLLECTORS, INSTANCE, NODE, POD, SERVICE, label
from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.records import Row, chunk_of, json_items, parsed

# `job` is last because it often names only the exporter.
_COMPONENT = pl.coalesce(label(*POD, *SERVICE, ignoring=COLLECTORS), label(*NODE, *INSTANCE, *POD, *SERVICE, "job"))


class _Alert(BaseModel):
    labels: dict[str, str]
    annotations: dict[str, str | None] | None = None
    startsAt: str
    endsAt: str | None = None
    # A word in a webhook, and an object in the API, which lists only what is firing.
    status: str | dict[str, Any] = "firing"


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, [".json", ".jsonl"]):
        chunks = chunk_of({"labels": None, **row} for row in _rows(file, options))
        yield Reading(file, "alerts", (chunk.with_columns(component=_COMPONENT) for chunk in chunks))


def _rows(file: Path, options: ReadOptions) -> Iterator[Row]:
    for line, item in json_items(file, options.encoding, "alerts"):
        yield from parsed(_Alert, line, item, _row)


def _row(alert: _Alert) -> Iterator[Row]:
    status, notes = alert.status if isinstance(alert.status, str) else "firing", alert.annotations or {}
    yield {
        "time": alert.startsAt,
        # While it fires, `endsAt` is the year 1 or only a guess.
        "end_time": alert.endsAt if status == "resolved" else None,
        "status": status,
        "name": alert.labels.get("alertname", "unnamed"),
        "severity": alert.labels.get("severity"),
        "summary": notes.get("summary") or notes.get("description") or notes.get("message"),
        "labels": json.dumps(alert.labels, sort_keys=True, ensure_ascii=False),
    }
