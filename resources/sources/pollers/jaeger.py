"""Jaeger's `/api/traces`, which has a limit and no pages: a window that reaches the limit is asked for in halves."""

import json
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from resources.config.clock import Window, microseconds
from resources.config.source_settings import Jaeger
from resources.sources import jaeger
from resources.sources.pollers.client import Client, TooLarge, connect
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading

SHORTEST = timedelta(seconds=1)
# Jaeger traces the searches that it serves.
_ITSELF = ("jaeger", "jaeger-query", "jaeger-all-in-one")


def poll(source: Jaeger, visit: Visit) -> Iterator[Reading]:
    seen: set[str] = set()
    with connect(source) as client:
        listed = source.services or sorted(set(client.get("/api/services").value["data"] or []) - set(_ITSELF))
        for service in listed:
            for traces in _pages(client, service, visit.window, source.page_size, visit.gaps):
                # A trace comes whole, under each of its services.
                if new := [trace for trace in traces if trace["traceID"] not in seen]:
                    seen.update(trace["traceID"] for trace in new)
                    yield from jaeger.read(visit.save(json.dumps({"data": new}).encode()), visit.options)


def _pages(client: Client, service: str, window: Window, limit: int, gaps: list[str]) -> Iterator[list[Any]]:
    times = {"start": microseconds(window.start), "end": microseconds(window.end)}
    try:
        reply = client.get("/api/traces", {"service": service, "limit": limit, **times}).value
    except TooLarge:
        reply = None
    if reply:
        gaps += [f"{service}: {error.get('msg')}" for error in reply.get("errors") or []]
        yield reply["data"] or []
        if len(reply["data"] or []) < limit:
            return
    if window.length <= SHORTEST:
        gaps.append(f"{service} has more traces in a second than one reply holds")
        return
    middle = window.start + window.length / 2
    for half in (Window(window.start, middle), Window(middle, window.end)):
        yield from _pages(client, service, half, limit, gaps)
