"""Prometheus's `/api/v1/query_range`."""

import tomllib
from collections.abc import Iterator
from datetime import timedelta

from resources.config.clock import ceil
from resources.config.errors import InputError
from resources.config.source_settings import Prometheus
from resources.lake.database import named_text
from resources.sources import prometheus
from resources.sources.pollers.client import Client, Down, Refusal, Reply, TooLarge, connect
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading

# Some versions list remarks on a query's style among the warnings. The result is whole.
_ADVICE = "PromQL info"


def poll(source: Prometheus, visit: Visit) -> Iterator[Reading]:
    queries = source.queries or tomllib.loads(named_text(__package__, "kubernetes.toml"))
    # On a fixed grid, so that overlapping polls give the same samples.
    step = timedelta(seconds=source.step_seconds)
    first, stop = (int(ceil(moment, step).timestamp()) for moment in (visit.window.start, visit.window.end))
    times = range(first, stop, source.step_seconds)
    with connect(source) as client:
        for name, query in queries.items():
            try:
                for reply in _replies(client, query, times):
                    warnings = reply.value.get("warnings") or []
                    visit.gaps += [f"{name}: {each}" for each in warnings if not each.startswith(_ADVICE)]
                    if reply.value.get("status") == "error":
                        raise Refusal(str(reply.value.get("error")))
                    if reply.value["data"]["result"]:
                        yield prometheus.reading(visit.save(reply.body), visit.options, name)
            except Down:
                raise
            except Refusal as refusal:
                visit.gaps.append(f"{name}: {refusal}")
            except InputError as error:
                if not _is_alive(client, times):
                    raise
                visit.gaps.append(f"{name}: {error}")


def _is_alive(client: Client, times: range) -> bool:
    """A query that reads nothing tells one heavy query from a server that would keep every one waiting."""
    try:
        next(_replies(client, "vector(1)", times[:1]))
    except InputError as error:
        return isinstance(error, Refusal)
    return True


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
