"""Draws a simulated system: its size, depth, fan-out, traffic and noise, and which telemetry it has."""

from dataclasses import dataclass, field
from math import inf

import numpy as np


@dataclass
class Service:
    name: str
    work_ms: float
    # The spread of the logarithm of its work.
    jitter: float
    # How busy it is at the usual traffic, from 0 to 1.
    load: float
    pods: int
    failure_share: float
    # The share of its requests that call each service. Those come later in the system's list.
    calls: dict[str, float] = field(default_factory=dict)
    # Whether its own request fails when a call does.
    passes_on_failures: bool = True
    # How many requests it gets for each one from outside.
    share: float = 0


@dataclass(frozen=True)
class Habits:
    """What the system's owners collect, and how they ask about it."""

    traces: bool
    requests: bool
    resources: bool
    logs: bool
    minutes_a_sample: int
    by_pod: bool
    percentiles: bool
    # Failures as a counter, or else as a percentage of successes.
    counters: bool
    # CPU and memory as percentages, or else as cores and bytes.
    percentages: bool
    names_baseline: bool
    names_symptom: bool


@dataclass
class System:
    services: dict[str, Service]
    nodes: list[str]
    requests_a_minute: float
    # How much a service's speed wanders from minute to minute.
    noise: float
    timeout_ms: float
    habits: Habits

    @property
    def entrance(self):
        return next(iter(self.services.values()))

    def requests_to(self, service):
        return self.requests_a_minute * service.share


def between(rng, low, high):
    """Each order of magnitude is as likely as another."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_system(rng, size=None):
    size = size or round(between(rng, 4, 40))
    # A name says nothing of a service's place.
    services = [_service(rng, f"svc{number}x") for number in rng.permutation(size)]
    _connect(rng, services)
    return System(
        services={each.name: each for each in services},
        nodes=[f"node{number}x" for number in range(max(2, size // 3))],
        requests_a_minute=between(rng, 6, 20_000),
        noise=between(rng, 0.01, 0.15),
        timeout_ms=rng.choice([inf, inf, 3000, 10_000]),
        habits=_habits(rng),
    )


def _service(rng, name):
    return Service(
        name,
        work_ms=between(rng, 1, 150),
        jitter=rng.uniform(0.15, 0.8),
        load=between(rng, 0.03, 0.45),
        pods=int(rng.choice([1, 1, 2, 2, 3, 4])),
        failure_share=between(rng, 1e-5, 5e-3) if rng.random() < 0.6 else 0,
        passes_on_failures=rng.random() < 0.85,
    )


def _connect(rng, services):
    deep, shared, proxied = rng.uniform(0, 0.8), rng.uniform(0, 0.5), rng.choice([0, 0, 0.15, 0.35])
    proxies = set()
    for number, service in enumerate(services[1:], 1):
        previous, callers = services[number - 1], [each for each in services[:number] if each.name not in proxies]
        if number > 1 and rng.random() < proxied and not previous.calls:
            # A load balancer or a sidecar does next to nothing, and shows all that the service behind it does.
            previous.work_ms, previous.calls, previous.passes_on_failures = 0.5, {service.name: 1}, True
            proxies.add(previous.name)
            continue
        first = callers[-1] if rng.random() < deep else callers[int(len(callers) * rng.random() ** 2)]
        for caller in (first, *([rng.choice(callers)] if rng.random() < shared else [])):
            caller.calls[service.name] = 1 if rng.random() < 0.4 else between(rng, 0.03, 1)
    by_name, services[0].share = {each.name: each for each in services}, 1
    for service in services:
        for name, share in service.calls.items():
            by_name[name].share += service.share * share


def _habits(rng):
    traces, coarse = rng.random() < 0.4, rng.random() < 0.3
    return Habits(
        traces=traces,
        requests=not traces or rng.random() < 0.5,
        resources=rng.random() < 0.7,
        logs=rng.random() < 0.4,
        minutes_a_sample=5 if coarse and not traces else 1,
        by_pod=rng.random() < 0.5,
        percentiles=rng.random() < 0.6,
        counters=rng.random() < 0.6,
        percentages=rng.random() < 0.5,
        names_baseline=rng.random() < 0.2,
        names_symptom=rng.random() < 0.5,
    )
