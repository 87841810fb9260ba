"""`ontoscope ingest` of a simulated hour of spans: bare, with 20 attributes each, and with a million values."""

import subprocess
import sys
import tempfile
import time
from os import environ
from pathlib import Path

import duckdb

from observability_assets.bench.load import Load
from resources.lake.database import connect
from tests.commands import ONTOSCOPE

SPANS = 1_000_000
# Each key with its number of values.
KEYS = {
    **{"http.request.method": 4, "http.route": 40, "http.response.status_code": 6, "url.scheme": 2, "url.path": 500},
    **{
        "server.address": 100,
        "server.port": 3,
        "client.address": 1000,
        "network.protocol.version": 2,
        "rpc.method": 30,
    },
    **{"user_agent.original": 20, "db.system.name": 3, "db.operation.name": 4, "thread.name": 50, "code.function": 80},
    **{"app.plan": 3, "app.region": 5, "app.version": 2, "app.cache": 2, "app.customer": 100},
}
VARIANTS = {"none": {}, "20 attributes": KEYS, "one with a million values": KEYS | {"app.customer": 1 << 60}}
AS_OTLP = """
SELECT [{{
    resource: {{attributes: [
        {{key: 'service.name', value: {{stringValue: service}}}},
        {{key: 'k8s.pod.name', value: {{stringValue: component}}}}
    ]}},
    scopeSpans: [{{spans: list({{
        traceId: trace_id, spanId: span_id, parentSpanId: coalesce(parent_id, ''), name: operation,
        kind: if(kind = 'server', 2, 3),
        startTimeUnixNano: time || '000', endTimeUnixNano: (time + duration_us) || '000'
        {attributes}
    }})}}]
}}] AS resourceSpans
FROM bare GROUP BY component, service, time // 60000000
"""


def write(bare, format_name, keys, path):
    values = {key: f"'value-' || hash(span_id, '{key}') % {count} % 1000000" for key, count in keys.items()}
    if format_name == "otlp":
        pairs = ", ".join(f"{{key: '{key}', value: {{stringValue: {value}}}}}" for key, value in values.items())
        query = AS_OTLP.format(attributes=f", attributes: [{pairs}]" if keys else "")
    else:
        query = "SELECT *" + "".join(f', {value} AS "attributes.{key}"' for key, value in values.items()) + " FROM bare"
    with duckdb.connect() as db:
        db.read_csv(str(bare), dtype=dict.fromkeys(["trace_id", "span_id", "parent_id"], "VARCHAR")).create_view("bare")
        db.execute(
            f"COPY ({query}) TO $path (FORMAT {'json' if format_name == 'otlp' else 'csv'})", {"path": str(path)}
        )


def seconds_to_ingest(format_name, path):
    with tempfile.TemporaryDirectory() as home:
        command, began = [ONTOSCOPE, "ingest", "--tenant", "t", "--format", format_name, path], time.perf_counter()
        subprocess.run(command, env={**environ, "ONTOSCOPE_HOME": home}, check=True, capture_output=True)
        return time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, connect(Path(folder), 1000) as simulator:
        Load(SPANS).write(simulator, "spans", bare := Path(folder, "bare.csv"))
        for format_name in sys.argv[1:] or ("spans", "otlp"):
            path = Path(folder, "spans.jsonl" if format_name == "otlp" else "spans.csv")
            for variant, keys in VARIANTS.items():
                write(bare, format_name, keys, path)
                took = seconds_to_ingest(format_name, path)
                print(f"{format_name}, {variant}: {path.stat().st_size >> 20} MiB in {took:.1f} s", flush=True)
