"""Prometheus's `/api/v1/query_range`."""

import tomllib
from collections.abc import Iterator
from datetime import timedelta

from resources.config.clock import ceil
from resources.config.source_settings import Prometheus
from resources.lake.database import named_text
from resources.sources import prometheus
from resources.sources.pollers.client import Client, Refusal, Reply, TooLarge, connect
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading


def poll(source: Prometheus, visit: Visit) -> Iterator[Reading]:
    queries = source.queries or tomllib.loads(named_text(__package__, "kubernetes.toml"))
    # On a fixed grid, so that overlapping polls give the same samples.
    step = timedelta(seconds=source.step_seconds)
    first, stop = (int(ceil(moment, step).timestamp()) for moment in (visit.window.start, visit.window.end))
    with connect(source) as client:
        for name, query in queries.items():
            try:
                for reply in _replies(client, query, range(first, stop, source.step_seconds)):
                    visit.gaps += [f"{name}: {warning}" for warning in reply.value.get("warnings", [])]
                    if reply.value["data"]["result"]:
                        yield prometheus.reading(visit.save(reply.body), visit.options, name)
            except Refusal as refusal:
                visit.gaps.append(f"{name}: {refusal}")


def _replies(client: Client, query: str, times: range) -> Iterator[Reply]:
    if not times:
        return
    try:
        yield client.get(
            "/api/v1/query_range", {"query": query, "start": times[0], "end": times[-1], "step": times.step}
        )
    except Refusal as refusal:
        if len(times) == 1 or not (isinstance(refusal, TooLarge) or "too many samples" in str(refusal)):
            raise
        yield from _replies(client, query, times[: len(times) // 2])
        yield from _replies(client, query, times[len(times) // 2 :])
