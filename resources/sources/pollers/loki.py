"""Loki's `/loki/api/v1/query_range`, which has no cursor: each page begins at the time where the last one ended."""

from collections.abc import Iterator

from resources.config.clock import microseconds
from resources.config.errors import InputError
from resources.config.source_settings import Loki
from resources.sources import loki
from resources.sources.pollers.client import connect
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading


def poll(source: Loki, visit: Visit) -> Iterator[Reading]:
    start, end = (microseconds(moment) * 1000 for moment in (visit.window.start, visit.window.end))
    with connect(source) as client:
        while start < end:
            page = {"query": source.query, "start": start, "end": end, "limit": source.page_size}
            reply = client.get("/loki/api/v1/query_range", {**page, "direction": "forward"})
            if reply.value["data"]["resultType"] != "streams":
                raise InputError("the query must select log lines, and this one computes a metric")
            visit.gaps += reply.value.get("warnings") or []
            streams = [stream["values"] for stream in reply.value["data"]["result"] if stream["values"]]
            yield from loki.read(visit.save(reply.body), visit.options)
            if sum(map(len, streams)) < source.page_size:
                return
            # More lines may share the last one's time, so that moment is asked for again.
            last = max(int(entries[-1][0]) for entries in streams)
            if last <= start:
                visit.gaps.append(f"{source.page_size} lines or more share one time; raise page_size")
            start = max(last, start + 1)
