"""OTLP export requests, as JSON."""

from resources.config.clock import microseconds


def nanoseconds(moment):
    return str(microseconds(moment) * 1000)


def attributes(**values):
    return [{"key": key.replace("_", "."), "value": {"stringValue": value}} for key, value in values.items()]


def request(signal, records, **resource):
    field = {"Spans": "spans", "Logs": "logRecords", "Metrics": "metrics"}[signal]
    sender = {"attributes": attributes(**{"service_name": "cart", **resource})}
    return {f"resource{signal}": [{"resource": sender, f"scope{signal}": [{field: records}]}]}


def otlp_span(start, number, parent=None, ms=5, **fields):
    return {
        "traceId": "AB" * 16,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": "work",
        "startTimeUnixNano": nanoseconds(start),
        "endTimeUnixNano": str(int(nanoseconds(start)) + ms * 10**6),
        **fields,
    }
