"""Jaeger's two HTTP APIs: `/api/v3`, which answers in OTLP, and the older one that was made for its UI."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import duckdb

from resources.config.clock import Window, iso, microseconds
from resources.config.errors import InputError
from resources.lake.database import named_text
from resources.sources import jaeger, otlp
from resources.sources.pollers.client import Client, Down, NotFound, TimedOut, Unavailable
from resources.sources.reading import Format


@dataclass(frozen=True)
class Page:
    text: str
    read: Format
    errors: list[str]
    traces: set[str]
    # Those of the service that was asked about, which began in the window.
    spans: int


# Takes a service, a window and a limit.
Search = Callable[[str, Window, int], Page]


def api_of(client: Client, named: list[str]) -> tuple[Search, list[str]]:
    """How to search this server, and its services."""
    try:
        listed = (reply := client.get("/api/v3/services")).value
    except (TimedOut, Down):
        raise
    except Unavailable:
        # Early versions serve v3 through their own gRPC port, which may be out of their reach.
        with suppress(InputError):
            return _old_api(client, [])
        raise
    except InputError:
        return _old_api(client, named)
    if not isinstance(listed, dict) or (listed and "services" not in listed):
        return _old_api(client, named)
    # Those versions have this header. Their v3 was experimental, so the older API is the surer one.
    if "grpc-metadata-content-type" in reply.headers:
        with suppress(InputError):
            return _old_api(client, [])
    return partial(_search_v3, client), listed.get("services") or []


def _old_api(client: Client, named: list[str]) -> tuple[Search, list[str]]:
    return partial(_search_old, client), named or client.get("/api/services").value["data"] or []


def _search_v3(client: Client, service: str, window: Window, limit: int) -> Page:
    # Versions spell these differently, and each ignores the spellings that it does not know.
    spellings = {
        ("service_name", "serviceName"): service,
        ("start_time_min", "startTimeMin"): iso(window.start),
        ("start_time_max", "startTimeMax"): iso(window.end),
        ("num_traces", "search_depth", "searchDepth"): limit,
    }
    query = {f"query.{name}": value for names, value in spellings.items() for name in names}
    try:
        documents = client.get("/api/v3/traces", query).documents
    except NotFound:
        # That is how it says that there are no traces. Early versions send an empty reply.
        documents = []
    results = [each.get("result", each) for each in documents if "error" not in each]
    resources = [resource for result in results for resource in (result or {}).get("resourceSpans") or []]
    text = json.dumps({"resourceSpans": resources}).replace('"instrumentationLibrarySpans": [', '"scopeSpans": [')
    errors = [json.dumps(each["error"]) for each in documents if "error" in each]
    return Page(text, partial(otlp.read, only="spans"), errors, *_counted("jaeger_v3", text, service, window))


def _search_old(client: Client, service: str, window: Window, limit: int) -> Page:
    times = {"start": microseconds(window.start), "end": microseconds(window.end)}
    reply = client.get("/api/traces", {"service": service, "limit": limit, **times}).value
    text = json.dumps({"data": reply["data"] or []})
    errors = [str(error.get("msg")) for error in reply.get("errors") or []]
    return Page(text, jaeger.read, errors, *_counted("jaeger_old", text, service, window))


def _counted(query: str, text: str, service: str, window: Window) -> tuple[set[str], int]:
    # DuckDB refuses a whole document for half a surrogate pair, and only ids, names and times matter here.
    values = {"reply": text.replace("\\ud", "\\u0"), "service": json.loads(json.dumps(service).replace("\\ud", "\\u0"))}
    times = {"start_us": microseconds(window.start), "end_us": microseconds(window.end)}
    with duckdb.cursor() as cursor:
        ((traces, spans),) = cursor.execute(named_text(__package__, f"{query}.sql"), {**values, **times}).fetchall()
    return set(traces or []), spans
