"""A small shop's telemetry, as OTLP requests. Web calls cart, which calls db."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta

from resources.config.clock import MINUTE
from tests.otlp import nanoseconds, otlp_span, request

SERVICES = ("web", "cart", "db")
REQUESTS_A_MINUTE = 6
SERVER, ERROR = 2, 2


@dataclass(frozen=True)
class Fault:
    """The service is short of CPU, and its requests are slow and fail."""

    service: str
    start: datetime
    end: datetime


def _hits(fault, service, moment):
    return bool(fault) and service == fault.service and fault.start <= moment < fault.end


def exports(window, fault):
    """Each receiver's path, with its request."""
    chance = random.Random(window.start.timestamp())
    minutes = [window.start + n * MINUTE for n in range(window.length // MINUTE)]
    spans = {service: [] for service in SERVICES}
    for moment in (minute + n * MINUTE / REQUESTS_A_MINUTE for minute in minutes for n in range(REQUESTS_A_MINUTE)):
        for service, span in _trace(moment, fault, chance):
            spans[service].append(span)
    logs = {service: [_line(service, minute, fault, chance) for minute in minutes] for service in SERVICES}
    metrics = {service: _gauges(service, minutes, fault, chance) for service in SERVICES}
    for path, signal, records in (("traces", "Spans", spans), ("logs", "Logs", logs), ("metrics", "Metrics", metrics)):
        key = f"resource{signal}"
        yield f"v1/{path}", {key: [request(signal, records[name], service_name=name)[key][0] for name in SERVICES]}


def _trace(moment, fault, chance):
    trace, ms, failed = f"{chance.getrandbits(128):032x}", 0, False
    for depth, service in reversed(list(enumerate(SERVICES))):
        failed = failed or _hits(fault, service, moment)
        ms += chance.randint(8, 12) * (50 if _hits(fault, service, moment) else 1)
        fields = {"traceId": trace, "kind": SERVER, "status": {"code": ERROR} if failed else {}}
        yield service, otlp_span(moment + timedelta(milliseconds=depth), depth + 1, depth, ms, **fields)


def _line(service, minute, fault, chance):
    text = "ERROR no worker is free" if _hits(fault, service, minute) else f"served order {chance.randrange(10**6)}"
    return {"timeUnixNano": nanoseconds(minute), "body": {"stringValue": text}}


def _gauges(service, minutes, fault, chance):
    def gauge(name, level):
        points = [{"timeUnixNano": nanoseconds(at), "asDouble": level(at) + chance.random()} for at in minutes]
        return {"name": name, "gauge": {"dataPoints": points}}

    return [
        gauge("cpu_percent", lambda at: 95 if _hits(fault, service, at) else 20),
        gauge("memory_mb", lambda at: 300),
    ]
