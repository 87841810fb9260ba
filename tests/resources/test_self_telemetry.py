import json
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from resources.config.errors import InputError
from resources.llm.gateway import gateway_for
from resources.llm.messages import Request, said
from resources.state.connection import reading
from resources.state.tables import METADATA
from resources.telemetry import audit, log, tracing
from resources.telemetry.story import story_of
from tests.model import with_settings


def test_the_migrations_make_the_tables_that_the_code_uses(home):
    with reading(home) as state:
        assert compare_metadata(MigrationContext.configure(state), METADATA) == []


def test_a_state_database_from_a_later_release_is_refused(home):
    with closing(sqlite3.connect(home.path / "state.db")) as later:
        later.executescript("CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('99')")
    with pytest.raises(InputError, match="from a later release"):
        audit.latest(home, 1)


def test_spans_reach_an_otlp_server_with_its_headers_and_the_gen_ai_attributes(tenant, model, monkeypatch):
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("HEADERS", "Authorization=Basic cGs6c2s=,X-Team=sre")
        url = f"http://127.0.0.1:{server.server_port}/api/public/otel"
        tenant = with_settings(tenant, f'[self_telemetry]\notlp_url = "{url}"\nheaders_env = "HEADERS"')
        model.plays("hello")
        gateway_for(tenant).account("a").ask(Request("answer", [said("user", "hello")]))
        tracing.flush(tenant.home)
    ((path, headers, body),) = received
    assert (path, headers["Authorization"], headers["X-Team"]) == (
        "/api/public/otel/v1/traces",
        "Basic cGs6c2s=",
        "sre",
    )
    (span,) = ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans
    told = {each.key: each.value.string_value or each.value.int_value for each in span.attributes}
    assert (told["gen_ai.request.model"], told["gen_ai.usage.input_tokens"]) == ("scripted", 100)


def test_the_log_is_cut_and_rotated_and_a_story_reads_the_old_files(home, monkeypatch):
    monkeypatch.setattr(log, "FILE_BYTES", 5000)
    with tracing.span(home, "work", {}):
        name = tracing.trace_id()
        for number in range(14):
            log.write(home, f"step {number}", input="x" * 9000)
    files = list((home.path / "logs").glob("*.jsonl*"))
    assert len(files) == 5
    assert json.loads(files[0].read_text().splitlines()[0])["input"] == "x" * 2000 + "… (7000 more)"
    assert [step.name for step in story_of(home, name[:8]).steps] == ["work", *(f"step {n}" for n in range(4, 14))]


def test_a_story_shows_a_failure_and_a_span_that_never_ended(home):
    with pytest.raises(ValueError, match="token"), tracing.span(home, "work", {}, new_trace="ab" * 16):
        tracing.start(home, "killed", {})
        raise ValueError("token=abcdef123")
    work, killed = story_of(home, "ab" * 16).steps
    assert (work.error, killed.depth, killed.seconds) == ("ValueError: token=[secret]", 1, None)
    with pytest.raises(InputError, match="no trace or incident"):
        story_of(home, "%")
