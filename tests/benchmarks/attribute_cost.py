"""`ontoscope ingest` of a simulated hour: bare, with 20 attributes a span, and with a key of a million values."""

import argparse
import json
import re
import resource
import subprocess
import tempfile
import time
from functools import cache
from os import environ
from pathlib import Path

import duckdb

from observability_assets.bench.load import Load
from resources.lake.database import connect
from resources.sources.otlp_protobuf import REQUESTS
from tests.commands import ONTOSCOPE

ROWS = 1_000_000
MANY = 1 << 60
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
VARIANTS = {"none": {}, "20 attributes": KEYS, "one with a million values": KEYS | {"app.customer": MANY}}
LABEL_VARIANTS = {"a label with 200 values": {"customer": 200}, "a label with a million values": {"customer": MANY}}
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


def write_spans(bare, keys, path):
    values = {key: f"'value-' || hash(span_id, '{key}') % {count} % 1000000" for key, count in keys.items()}
    if path.suffix == ".csv":
        query = "SELECT *" + "".join(f', {value} AS "attributes.{key}"' for key, value in values.items()) + " FROM bare"
    else:
        pairs = ", ".join(f"{{key: '{key}', value: {{stringValue: {value}}}}}" for key, value in values.items())
        query = AS_OTLP.format(attributes=f", attributes: [{pairs}]" if keys else "")
    with duckdb.connect() as db:
        db.read_csv(str(bare), dtype=dict.fromkeys(["trace_id", "span_id", "parent_id"], "VARCHAR")).create_view("bare")
        db.execute(
            f"COPY ({query}) TO $path (FORMAT {'csv' if path.suffix == '.csv' else 'json'})", {"path": str(path)}
        )


@cache
def field_name(key):
    return re.sub("([A-Z])", r"_\1", key).lower()


def as_fields(pairs):
    """Protobuf's own JSON parser would take longer than all the rest of the benchmark."""
    return {
        field_name(key): bytes.fromhex(value) if key.endswith("Id") else int(value) if key.endswith("Nano") else value
        for key, value in pairs
    }


def write_protobuf(bare, keys, path):
    write_spans(bare, keys, as_json := path.with_suffix(".jsonl"))
    with as_json.open() as lines, path.open("wb") as file:
        for line in lines:
            message = REQUESTS["spans"](**json.loads(line, object_pairs_hook=as_fields)).SerializeToString()
            file.write(len(message).to_bytes(4) + message)


def write_metrics(bare, keys, path):
    """Twenty pods report one gauge through the hour in which the spans begin."""
    with duckdb.connect() as db:
        ((began, rows),) = db.read_csv(str(bare)).aggregate("min(time) // 3600000000 * 3600000000, count(*)").fetchall()
        labels = "".join(f", 'value-' || n % {count} AS \"attributes.{key}\"" for key, count in keys.items())
        query = f"""
            SELECT {began} + n * 3600000000 // {rows} AS time, 'pod-' || n % 20 AS component, 'queue_depth' AS metric,
                100 + hash(n) % 10 AS value {labels}
            FROM range({rows}) AS numbers(n)
        """
        db.execute(f"COPY ({query}) TO $path (FORMAT csv)", {"path": str(path)})


# Each input's format, file name, writer and variants.
INPUTS = {
    "spans": ("spans", "spans.csv", write_spans, VARIANTS),
    "otlp": ("otlp", "spans.jsonl", write_spans, VARIANTS),
    "protobuf": ("otlp", "spans.binpb", write_protobuf, VARIANTS),
    "metrics": ("metrics", "metrics.csv", write_metrics, LABEL_VARIANTS),
}


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_to_ingest(format_name, path):
    """On the clock, and of CPU time."""
    with tempfile.TemporaryDirectory() as home:
        command = [ONTOSCOPE, "ingest", "--tenant", "t", "--format", format_name, path]
        began, used = time.perf_counter(), cpu_seconds()
        subprocess.run(command, env={**environ, "ONTOSCOPE_HOME": home}, check=True, capture_output=True)
        return time.perf_counter() - began, cpu_seconds() - used


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", help=f"any of {', '.join(INPUTS)}; all by default")
    parser.add_argument("--rows", type=int, default=ROWS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, connect(Path(folder), 1000) as simulator:
        Load(arguments.rows).write(simulator, "spans", bare := Path(folder, "bare.csv"))
        for name in arguments.inputs or INPUTS:
            format_name, file_name, write, variants = INPUTS[name]
            for variant, keys in variants.items():
                write(bare, keys, path := Path(folder, file_name))
                took, cpu = seconds_to_ingest(format_name, path)
                size = path.stat().st_size >> 20
                print(f"{name}, {variant}: {size} MiB in {took:.1f} s, {cpu:.1f} s of CPU", flush=True)
