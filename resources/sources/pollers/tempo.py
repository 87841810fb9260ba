"""Tempo's `/api/search`, which lists traces up to a limit and has no pages, and then each trace by its id."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import ceil, floor
from typing import Any
from urllib.parse import quote

from resources.config.errors import InputError
from resources.config.source_settings import Tempo
from resources.sources import otlp
from resources.sources.pollers.client import Client, Down, NotFound, Refusal, connect
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading

BATCH_CHARACTERS = 8 << 20
# A lookup reads only the blocks of its time range, and a trace may reach beyond the window.
MARGIN_SECONDS = 3600
# Lookups in a row that end in a timeout or a server's error.
MAX_FAILURES = 3


def poll(source: Tempo, visit: Visit) -> Iterator[Reading]:
    start, end = floor(visit.window.start.timestamp()), ceil(visit.window.end.timestamp())
    seen: set[str] = set()
    with connect(source) as client:
        lookup = _Lookup(client, {"start": start - MARGIN_SECONDS, "end": end + MARGIN_SECONDS}, visit.gaps)
        for found in _pages(client, source, start, end, visit.gaps):
            new, room = sorted(found - seen), source.max_traces - len(seen)
            seen |= found
            for batch in lookup.batches(new[:room]):
                yield from otlp.read(visit.save(batch.encode(), "traces.jsonl"), visit.options, only="spans")
            if len(new) > room:
                raise InputError(f"stopped after {source.max_traces:,} traces; narrow the query, or raise max_traces")


def _pages(client: Client, source: Tempo, start: int, end: int, gaps: list[str]) -> Iterator[set[str]]:
    """Tempo returns whichever traces it finds first, so a window that fills a page is asked for in halves."""
    search = {"q": source.query, "start": start, "end": end, "limit": source.page_size, "spss": 1}
    reply = client.get("/api/search", search).value
    traces, jobs = reply.get("traces") or [], reply.get("metrics") or {}
    yield {trace["traceID"] for trace in traces}
    if len(traces) < source.page_size:
        if "completedJobs" in jobs and int(jobs["completedJobs"]) < int(jobs.get("totalJobs", 0)):
            gaps.append("a search ended early; keep page_size within Tempo's max_result_limit")
    elif end - start > 1:
        yield from _pages(client, source, start, (start + end) // 2, gaps)
        yield from _pages(client, source, (start + end) // 2, end, gaps)
    else:
        gaps.append("a second has more traces than one reply holds; raise page_size")


@dataclass
class _Lookup:
    client: Client
    times: dict[str, int]
    gaps: list[str]
    # Only the second version says when a trace is cut short. Older servers lack it.
    has_v2: bool = True
    failures: int = 0

    def batches(self, ids: list[str]) -> Iterator[str]:
        """As OTLP in JSON Lines. What was fetched before the server failed is not lost."""
        batch, fatal = "", None
        for trace_id in ids:
            try:
                batch += self._line(trace_id)
                self.failures = 0
            except InputError as error:
                self.gaps.append(f"trace {trace_id}: {error}")
                self.failures += not isinstance(error, NotFound | Refusal)
                if isinstance(error, Down) or self.failures >= MAX_FAILURES:
                    fatal = error
                    break
            if len(batch) >= BATCH_CHARACTERS:
                yield batch
                batch = ""
        if batch:
            yield batch
        if fatal:
            raise fatal

    def _line(self, trace_id: str) -> str:
        reply = self._reply(quote(trace_id, safe=""))
        if reply.get("status") == "PARTIAL":
            self.gaps.append(f"trace {trace_id} is cut short: {reply.get('message', 'Tempo gives no reason')}")
        trace = reply.get("trace") or reply
        if not (resources := trace.get("resourceSpans") or trace.get("batches")):
            raise NotFound("the search listed it, but it has no spans")
        return json.dumps({"resourceSpans": resources}) + "\n"

    def _reply(self, trace_id: str) -> Any:
        if self.has_v2:
            with suppress(NotFound):
                whole = {**self.times, "span_pruning": "false"}
                return self.client.get_uncounted(f"/api/v2/traces/{trace_id}", whole).value
        reply = self.client.get_uncounted(f"/api/traces/{trace_id}", self.times).value
        self.has_v2 = False
        return reply
