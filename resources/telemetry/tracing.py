"""OpenTelemetry spans, kept in the state database and sent to an OTLP server if one is set."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

import sqlalchemy as sa
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider, sampling
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from opentelemetry.util.re import parse_env_headers

from resources.config.settings import SelfTelemetry
from resources.config.source_settings import secret
from resources.lake.home import Home
from resources.lake.scrubbing import scrub
from resources.state import tables
from resources.state.connection import writing
from resources.telemetry.harmless import harmless

KEPT_SECONDS = 30 * 24 * 3600
EXPORT_SECONDS = 2
Attributes = Mapping[str, str | int | float | bool]
_W3C = TraceContextTextMapPropagator()
_wanted_id: ContextVar[str] = ContextVar("wanted_id", default="")


def start(home: Home, name: str, attributes: Attributes, parent: str = "", new_trace: str = "") -> trace.Span:
    """Under the W3C traceparent `parent`, or as the root of the trace `new_trace`, or under the current span."""
    context = _W3C.extract({"traceparent": parent}) if parent or new_trace else None
    tracer = _provider(home, home.settings.self_telemetry).get_tracer("ontoscope")
    _wanted_id.set(new_trace)
    return tracer.start_span(name, context, attributes=attributes)


@contextmanager
def span(home: Home, name: str, attributes: Attributes, parent: str = "", new_trace: str = "") -> Iterator[trace.Span]:
    started = start(home, name, attributes, parent, new_trace)
    # The SDK would record an exception's message as it is, secrets and all.
    with trace.use_span(started, end_on_exit=True, record_exception=False, set_status_on_exception=False):
        try:
            yield started
        except Exception as error:
            started.set_status(trace.StatusCode.ERROR, scrub(f"{type(error).__name__}: {error}")[:300])
            raise


@contextmanager
def within(parent: str) -> Iterator[None]:
    """Joins a trace without adding a span to it."""
    with trace.use_span(trace.get_current_span(_W3C.extract({"traceparent": parent}))):
        yield


def traceparent(of: trace.Span | None = None) -> str:
    carrier: dict[str, str] = {}
    _W3C.inject(carrier, trace.set_span_in_context(of) if of else None)
    return carrier.get("traceparent", "")


def trace_id() -> str:
    """Of the current span. Empty outside one."""
    return traceparent()[3:35]


@harmless("spans")
def flush(home: Home) -> None:
    _provider(home, home.settings.self_telemetry).force_flush(EXPORT_SECONDS * 1000)


class _Ids(RandomIdGenerator):
    def generate_trace_id(self) -> int:
        return int(_wanted_id.get() or "0", 16) or super().generate_trace_id()


class _Keeper(SpanProcessor):
    """A span is stored as it starts too, so that a killed process shows where it was."""

    def __init__(self, home: Home) -> None:
        self._home = home

    def on_start(self, span: ReadableSpan, parent_context: Context | None = None) -> None:
        _keep(self._home, span)

    def on_end(self, span: ReadableSpan) -> None:
        _keep(self._home, span)


@harmless("spans")
def _keep(home: Home, span: ReadableSpan) -> None:
    assert span.context and span.start_time
    key = {"trace_id": f"{span.context.trace_id:032x}", "span_id": f"{span.context.span_id:016x}"}
    row = {
        "parent_id": f"{span.parent.span_id:016x}" if span.parent else None,
        "name": span.name,
        "at": span.start_time / 1e9,
        "seconds": (span.end_time - span.start_time) / 1e9 if span.end_time else None,
        "error": span.status.description,
        "attributes": dict(span.attributes or {}),
    }
    with writing(home) as state:
        state.execute(sa.delete(tables.spans).filter_by(**key))
        state.execute(sa.insert(tables.spans).values(**key, **row))
        if not span.parent and span.end_time:
            for table in (tables.spans, tables.counts):
                state.execute(sa.delete(table).where(table.c.at < time.time() - KEPT_SECONDS, table.c.trace_id != ""))


@lru_cache(maxsize=4)
def _provider(home: Home, settings: SelfTelemetry) -> TracerProvider:
    # A sender that does not sample its own trace still gets ours.
    provider = TracerProvider(sampling.ALWAYS_ON, Resource.create({"service.name": "ontoscope"}), id_generator=_Ids())
    provider.add_span_processor(_Keeper(home))
    if settings.otlp_url:
        _export(home, provider, settings)
    return provider


@harmless("spans for the OTLP server")
def _export(home: Home, provider: TracerProvider, settings: SelfTelemetry) -> None:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    headers = parse_env_headers(secret(settings.headers_env), liberal=True) if settings.headers_env else {}
    url = f"{str(settings.otlp_url).removesuffix('/v1/traces')}/v1/traces"
    provider.add_span_processor(
        BatchSpanProcessor(OTLPSpanExporter(url, headers=dict(headers), timeout=EXPORT_SECONDS))
    )
