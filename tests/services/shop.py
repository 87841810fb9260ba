"""A simulated shop, instrumented with the OpenTelemetry SDK. Its frontend calls a catalogue and then payments."""

import random
import threading
import time
from contextlib import contextmanager

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode, set_span_in_context
from prometheus_client import CollectorRegistry, Counter, start_http_server

BACKENDS = ("catalogue", "payments")
MS = 10**6
PAUSE_SECONDS = 0.25


class Shop:
    def __init__(self, traces_url):
        self.broken, self.registry, self._random = None, CollectorRegistry(), random.Random(1)
        self._served = Counter("requests", "Pages served", ["service", "code"], registry=self.registry)
        self._served.labels("frontend", "500")
        self._providers = {name: _provider(name, traces_url) for name in ("frontend", *BACKENDS)}

    def request(self, now):
        page = self._span("frontend", "GET /buy", SpanKind.SERVER, None, now)
        for backend in BACKENDS:
            call = self._span("frontend", f"call {backend}", SpanKind.CLIENT, page, now + MS)
            work = self._span(backend, "POST /", SpanKind.SERVER, call, now + 2 * MS)
            if backend == self.broken:
                for span in (work, call, page):
                    span.set_status(StatusCode.ERROR)
            now += int(self._random.uniform(8, 12) * MS)
            work.end(now - MS)
            call.end(now)
        page.end(now + MS)
        self._served.labels("frontend", "500" if self.broken else "200").inc()

    def replay(self, minutes):
        """Healthy traffic with past times, so that a test need not wait for a baseline."""
        for ago in range(int(minutes * 60 / PAUSE_SECONDS), 0, -1):
            self.request(time.time_ns() - int(ago * PAUSE_SECONDS * 1000 * MS))
        for provider in self._providers.values():
            assert provider.force_flush()

    def close(self):
        for provider in self._providers.values():
            provider.shutdown()

    def _span(self, service, name, kind, parent, start):
        tracer = self._providers[service].get_tracer("shop")
        return tracer.start_span(name, set_span_in_context(parent), kind, start_time=start)


def _provider(service, url):
    provider = TracerProvider(resource=Resource({"service.name": service}))
    sizes = {"max_queue_size": 50_000, "max_export_batch_size": 5000, "schedule_delay_millis": 2000}
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url), **sizes))
    return provider


@contextmanager
def open_shop(traces_url, history_minutes=25):
    """Yields the shop, under steady traffic, and the address of its metrics."""
    shop, closed = Shop(traces_url), threading.Event()

    def traffic():
        while not closed.wait(PAUSE_SECONDS):
            shop.request(time.time_ns())

    metrics, _ = start_http_server(0, "127.0.0.1", shop.registry)
    (customers := threading.Thread(target=traffic)).start()
    try:
        shop.replay(history_minutes)
        yield shop, f"127.0.0.1:{metrics.server_port}"
    finally:
        closed.set()
        customers.join()
        metrics.shutdown()
        shop.close()
