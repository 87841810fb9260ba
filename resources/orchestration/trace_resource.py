from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import dagster as dg
from opentelemetry.trace import Span
from pydantic import PrivateAttr

from resources.lake.home import Home, open_home
from resources.telemetry import incident_trace, tracing

TRACEPARENT_TAG = "traceparent"


class TraceResource(dg.ConfigurableResource["TraceResource"]):
    """A span for an incident's run, under the sensor that launched it or else under the incident's opening."""

    _home: Home = PrivateAttr()
    _run: str = PrivateAttr()

    def asset(self, name: str) -> AbstractContextManager[Span]:
        return tracing.span(self._home, f"asset {name}", {}, self._run)

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator["TraceResource"]:
        assert context.run
        self._home, run = open_home(), context.run
        tenant, _, incident = run.tags.get("dagster/partition", "").partition(":")
        parent = run.tags.get(TRACEPARENT_TAG) or incident_trace.opening_of(self._home, tenant, incident)
        about = {"dagster.run_id": run.run_id, "ontoscope.tenant": tenant, "ontoscope.incident": incident}
        span = tracing.start(self._home, f"run {run.job_name}", about, parent)
        self._run = tracing.traceparent(span)
        try:
            yield self
        finally:
            span.end()
            tracing.flush(self._home)
