"""OTLP export requests, as JSON."""

import base64
import json
import re

from google.protobuf.json_format import Parse

from resources.config.clock import microseconds
from resources.sources.otlp_protobuf import REQUESTS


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


def value(given):
    if isinstance(given, dict):
        return {"kvlistValue": {"values": pairs(given)}}
    if isinstance(given, list):
        return {"arrayValue": {"values": [value(each) for each in given]}}
    return {{str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}[type(given)]: given}


def pairs(values):
    return [{"key": key, "value": value(each)} for key, each in values.items()]


def encoded(export, table):
    text = re.sub(r'(Id": ")(\w+)', lambda m: m[1] + base64.b64encode(bytes.fromhex(m[2])).decode(), json.dumps(export))
    return Parse(text, REQUESTS[table]()).SerializeToString()
