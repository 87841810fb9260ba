"""Export requests as an SDK makes them, quickly enough that the sender is not what is measured."""

import random
import struct
import time

import numpy as np
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

SPANS = 512
_SPANS_A_TRACE = 8
# Stand-ins for what differs between copies.
_MARKS = [bytes([0xF0 + n]) * size for n, size in enumerate((16, 16, 8, 8, 8, 8))]
_TRACE, _PARENT_TRACE, _SPAN, _PARENT, _START, _END = _MARKS


def _attributes(chance):
    route = chance.choice(["cart", "checkout", "items", "orders", "search"])
    return {
        "http.request.method": chance.choice(["GET", "GET", "POST"]),
        "http.route": f"/api/{route}/{{id}}",
        "http.response.status_code": chance.choice([200] * 30 + [404, 500]),
        "http.response.body.size": chance.randrange(20_000),
        "url.path": f"/api/{route}/{chance.randrange(10**6)}",
        "url.scheme": "https",
        "server.address": f"{route}.shop.svc",
        "server.port": 8080,
        "client.address": f"10.0.{chance.randrange(256)}.{chance.randrange(256)}",
        "network.protocol.version": "1.1",
        "user_agent.original": f"shop-app/4.{chance.randrange(9)} (Android 15)",
        "enduser.id": f"customer-{chance.randrange(10**5)}",
        "thread.id": chance.randrange(64),
        "cache.hit": chance.random() < 0.8,
        "cart.total": round(chance.uniform(1, 500), 2),
    }


def _fill(pairs, attributes):
    for key, value in attributes.items():
        kind = {str: "string", int: "int", bool: "bool", float: "double"}[type(value)]
        setattr(pairs.add(key=key).value, f"{kind}_value", value)


def _otlp(resource, spans):
    request = ExportTraceServiceRequest()
    sender = request.resource_spans.add()
    _fill(sender.resource.attributes, resource)
    scope = sender.scope_spans.add()
    for attributes, is_root in spans:
        span = scope.spans.add(trace_id=_TRACE, span_id=_SPAN, parent_span_id=b"" if is_root else _PARENT)
        span.name, span.kind = f"GET {attributes['http.route']}", 2 if is_root else 1
        span.start_time_unix_nano, span.end_time_unix_nano = int.from_bytes(_START), int.from_bytes(_END)
        _fill(span.attributes, attributes)
    return request.SerializeToString()


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields):
    """Protobuf from pairs of a field's number and value."""

    def encoded(number, value):
        if isinstance(value, float):
            return _varint(number << 3 | 1) + struct.pack("<d", value)
        if isinstance(value, int):
            return _varint(number << 3) + _varint(value)
        value = value.encode() if isinstance(value, str) else value
        return _varint(number << 3 | 2) + _varint(len(value)) + value

    return b"".join(encoded(*field) for field in fields)


def _jaeger(resource, spans):
    """The same spans as Jaeger's own PostSpansRequest. Their times are those of the template."""

    def tags(number, attributes):
        kinds = {key: [str, bool, int, float].index(type(value)) for key, value in attributes.items()}
        return [(number, _message((1, key), (2, kind), (3 + kind, attributes[key]))) for key, kind in kinds.items()]

    def span(n, attributes, is_root):
        parent = [] if is_root else [(4, _message((1, _PARENT_TRACE), (2, _PARENT)))]
        times = (6, _message((1, int(time.time())), (2, n * 10**6))), (7, _message((2, (n % 99 + 1) * 10**6)))
        name = f"GET {attributes['http.route']}"
        return _message((1, _TRACE), (2, _SPAN), (3, name), *parent, *times, *tags(8, attributes))

    process = _message((1, resource.pop("service.name")), *tags(2, resource))
    return _message((1, _message(*((1, span(n, *each)) for n, each in enumerate(spans)), (2, process))))


class Template:
    """One service's batch. Each copy has ids and times of its own."""

    def __init__(self, number, for_jaeger=False):
        chance, service = random.Random(number), f"service{number % 20}"
        spans = [(_attributes(chance), n % _SPANS_A_TRACE == 0) for n in range(SPANS)]
        resource = {"service.name": service, "k8s.pod.name": f"{service}-{number // 20}"}
        encoded = (_jaeger if for_jaeger else _otlp)(resource, spans)
        self._bytes = np.frombuffer(encoded, np.uint8).copy()
        self._places = {mark: _places(encoded, mark) for mark in _MARKS if mark in encoded}

    def copy(self, number):
        """A trace's id ends with `number`, so a batch can be found in the lake."""
        chance = np.random.default_rng(number)
        ids = chance.integers(1, 2**63, SPANS, np.uint64)
        roots = ids[::_SPANS_A_TRACE].repeat(_SPANS_A_TRACE)
        starts = time.time_ns() - chance.integers(10**9, 2 * 10**9, SPANS)
        traces = np.column_stack([roots, np.full(SPANS, number, ">u8").view(np.uint64)])
        has_parent = np.arange(SPANS) % _SPANS_A_TRACE > 0
        values = {
            _TRACE: traces,
            _PARENT_TRACE: traces[has_parent],
            _SPAN: ids,
            _PARENT: roots[has_parent],
            _START: starts,
            _END: starts + chance.integers(10**5, 10**8, SPANS),
        }
        for mark, places in self._places.items():
            self._bytes[places] = values[mark].ravel().view(np.uint8)
        return self._bytes.tobytes()


def _places(encoded, mark):
    """Every byte of every copy of the mark."""
    gaps = [len(piece) for piece in encoded.split(mark)[:-1]]
    starts = np.cumsum(gaps) + len(mark) * np.arange(len(gaps))
    return (starts[:, None] + np.arange(len(mark))).ravel()
