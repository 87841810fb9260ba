"""Jaeger's search, which has a limit and no pages: a window that may have reached the limit is asked for in halves."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import polars as pl

from resources.config.clock import Window
from resources.config.source_settings import Jaeger
from resources.sources.pollers.client import TooLarge, connect
from resources.sources.pollers.jaeger_api import Page, Search, api_of
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading

SHORTEST = timedelta(seconds=1)
# On Cassandra, Jaeger reads three index rows for each trace asked for, and the index has a row for each span. So a
# reply with few traces but that many spans is cut short. Two leaves a margin for spans that Jaeger merges or moves.
SPANS_A_TRACE = 2
MAX_LIMIT = 10_000
# Jaeger traces the searches that it serves.
_ITSELF = ("jaeger", "jaeger-query", "jaeger-all-in-one")


def poll(source: Jaeger, visit: Visit) -> Iterator[Reading]:
    seen: set[str] = set()
    with connect(source) as client:
        search, services = api_of(client, source.services)
        for service in source.services or sorted(set(services) - set(_ITSELF)):
            for page in _pages(search, service, visit.window, source.page_size, visit.gaps):
                visit.gaps += [f"{service}: {error}" for error in page.errors]
                # A trace comes whole, under each of its services.
                if page.traces - seen:
                    landed = list(page.traces & seen)
                    for reading in page.read(visit.save(page.text.encode()), visit.options):
                        yield replace(reading, chunks=(_without(landed, chunk) for chunk in reading.chunks))
                    seen |= page.traces


def _without(traces: list[str], chunk: pl.DataFrame) -> pl.DataFrame:
    return chunk.remove(pl.col("trace_id").is_in(traces)) if traces and "trace_id" in chunk.columns else chunk


def _pages(search: Search, service: str, window: Window, limit: int, gaps: list[str]) -> Iterator[Page]:
    try:
        # Cassandra leaves out a span that starts just as the window does.
        page = search(service, Window(window.start - timedelta.resolution, window.end), limit)
    except TooLarge:
        page = None
    if page:
        yield page
        if len(page.traces) < limit and page.spans < SPANS_A_TRACE * limit:
            return
    if window.length > SHORTEST:
        middle = window.start + window.length / 2
        for half in (Window(window.start, middle), Window(middle, window.end)):
            yield from _pages(search, service, half, limit, gaps)
    elif page and len(page.traces) < limit < MAX_LIMIT:
        # A few wide traces: only a higher limit shows whether they hide others.
        yield from _pages(search, service, window, min(page.spans, MAX_LIMIT), gaps)
    else:
        gaps.append(f"{service} has more traces in a second than one reply holds")
