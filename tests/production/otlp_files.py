"""Writes a case's telemetry as OTLP JSON Lines. The text is put together directly, which is several times quicker."""

import json
from collections import defaultdict
from functools import lru_cache
from itertools import starmap

BATCH = 2000
KINDS = {"internal": 1, "server": 2, "client": 3, "producer": 4, "consumer": 5}
SEVERITIES = {"INFO": 9, "WARN": 13, "ERROR": 17}


def write_otlp(case, folder, origin_ns):
    def ns(seconds):
        return origin_ns + int(seconds * 1e9)

    for name, plural, rows, encode in (
        ("Spans", "spans", case.traffic.spans, _span),
        ("Logs", "logRecords", case.traffic.lines, _line),
        ("Metrics", "metrics", case.pod_series, _series),
    ):
        by_replica = defaultdict(list)
        for row in rows:
            by_replica[row.replica].append(encode(row, ns))
        with (path := folder / f"{name.lower()}.jsonl").open("w") as file:
            for replica, encoded in by_replica.items():
                for first in range(0, len(encoded), BATCH):
                    batch = ",".join(encoded[first : first + BATCH])
                    file.write(
                        f'{{"resource{name}":[{{"resource":{{{_attributes(replica.resource)}}},"scope{name}":'
                        f'[{{"scope":{{"name":"auto"}},"{plural}":[{batch}]}}]}}]}}\n'
                    )
        yield "otlp", path


@lru_cache(maxsize=1 << 14)
def _attribute(key, value):
    typed = f'"intValue":"{value}"' if isinstance(value, int) else f'"stringValue":{json.dumps(value)}'
    return f'{{"key":"{key}","value":{{{typed}}}}}'


def _attributes(attributes):
    return f'"attributes":[{",".join(starmap(_attribute, attributes.items()))}]'


def _span(span, ns):
    text = (
        f'{{"traceId":"{span.trace}","spanId":"{span.id}","parentSpanId":"{span.parent or ""}","name":"{span.name}",'
        f'"kind":{KINDS[span.kind]},"startTimeUnixNano":"{ns(span.start)}","endTimeUnixNano":"{ns(span.end)}",'
        f"{_attributes(span.attributes)}"
    )
    if span.failure:
        text += f',"status":{{"code":2,"message":{json.dumps(span.failure.message)}}}'
    if span.events:
        events = (f'{{"timeUnixNano":"{ns(span.end)}","name":"{name}",{_attributes(of)}}}' for name, of in span.events)
        text += f',"events":[{",".join(events)}]'
    if span.link:
        text += f',"links":[{{"traceId":"{span.link[0]}","spanId":"{span.link[1]}"}}]'
    return text + "}"


def _line(line, ns):
    return json.dumps(
        {
            "timeUnixNano": str(ns(line.time)),
            "severityText": line.level,
            "severityNumber": SEVERITIES[line.level],
            "body": {"stringValue": line.message},
            "traceId": line.trace,
            "spanId": line.span,
        }
    )


def _series(series, ns):
    labels = _attributes(series.labels)
    points = (f'{{"timeUnixNano":"{ns(time)}","asDouble":{value},{labels}}}' for time, value in series.samples)
    return f'{{"name":"{series.name}","unit":"{series.unit}","gauge":{{"dataPoints":[{",".join(points)}]}}}}'
