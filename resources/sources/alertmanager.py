"""Alertmanager's webhook payloads, and the replies of its `/api/v2/alerts`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl
from pydantic import BaseModel

from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.records import Row, chunk_of, json_documents, parsed

# How deep a relay may have wrapped a payload in objects of its own.
MAX_ENVELOPES = 3


class _Status(BaseModel):
    state: str = "active"


class _Alert(BaseModel, coerce_numbers_to_str=True):
    labels: dict[str, str]
    annotations: dict[str, str | None] | None = None
    startsAt: str
    endsAt: str | None = None
    # A word in a webhook, and an object in the API, which lists only what has not resolved.
    status: str | _Status = "firing"


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    for file in files_under(path, [".json", ".jsonl"]):
        yield Reading(file, "alerts", chunk_of(_rows(file, options)))


def read_live(path: Path, options: ReadOptions) -> Iterator[Reading]:
    """For what has just arrived. The same bytes as before may be news, if the alert has resolved in between."""
    now = pl.lit(datetime.now(UTC).isoformat())
    for reading in read(path, options):
        chunks = (chunk.with_columns(received_at=now) for chunk in reading.chunks)
        yield replace(reading, chunks=chunks, content=uuid4().hex)


def _rows(file: Path, options: ReadOptions) -> Iterator[Row]:
    for line, document in json_documents(file, options.encoding):
        for payload in list(_payloads(document)) or [{"alerts": [document]}]:
            if isinstance(left_out := payload.get("truncatedAlerts"), int) and left_out > 0:
                problem = f"Alertmanager left out {left_out} alerts; set max_alerts to 0 in its webhook_configs"
                yield {"line": line, "problem": problem}
            for alert in payload["alerts"]:
                yield from parsed(_Alert, line, alert, _row)


def _payloads(document: object, depth: int = 0) -> Iterator[dict[str, Any]]:
    if isinstance(document, dict) and isinstance(document.get("alerts"), list):
        yield document
    elif isinstance(document, dict) and "startsAt" in document:
        yield {"alerts": [document]}
    elif isinstance(document, dict | list) and depth < MAX_ENVELOPES:
        for inner in document.values() if isinstance(document, dict) else document:
            yield from _payloads(inner, depth + 1)
    elif isinstance(document, str) and "startsAt" in document:
        # A queue or a gateway keeps the body as text.
        with suppress(ValueError, RecursionError):
            yield from _payloads(json.loads(document), depth)


def _row(alert: _Alert) -> Iterator[Row]:
    status, notes = alert.status, alert.annotations or {}
    if isinstance(status, _Status):
        status = "suppressed" if status.state == "suppressed" else "firing"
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
