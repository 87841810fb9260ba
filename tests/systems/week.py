"""A week of a large simulated system's metrics, with daily cycles, cron jobs, deploys and autoscaling."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from tests.systems.conditions import drifting, letters
from tests.systems.system import between

DAY = 24 * 60
LIMIT_BYTES = 2**30
WARM_UP_MINUTES = 1.0


@dataclass(frozen=True)
class Planted:
    """The first minute of each fault. They strike the first service and the second."""

    failing: int
    leak: int
    failing_minutes: int = 180
    # Until the pod is killed.
    leak_minutes: int = 720


def service_name(number):
    return f"svc{number}x"


def week_of(seed, pods, days, origin, planted=None):
    """The metrics, and the record of deploys. A service has ten pods on average."""
    rng, minutes = np.random.default_rng(seed), np.arange(days * DAY)
    hour = minutes / 60 % 24
    daily = 0.25 + 0.75 / (1 + np.exp(2 * (7.5 - hour))) / (1 + np.exp(hour - 20))
    demand = daily * np.where(minutes // DAY % 7 >= 5, 0.6, 1) * np.exp(0.04 * drifting(rng, len(minutes)))
    tables, deploys = [], []
    for number in range(pods // 10):
        times = np.sort(rng.integers(DAY // 3, len(minutes), rng.poisson(days / 2)))
        # A deploy would end the leak.
        times = times[:0] if planted and number == 1 else times
        deploys += [(minute, service_name(number)) for minute in times]
        tables += _service(rng, number, demand, times, planted)
    tables += [table for number in range(max(pods // 200, 1)) for table in _cron_job(rng, number, len(minutes))]
    time = (pl.lit(origin) + pl.col("minute") * timedelta(minutes=1)).alias("time")
    changes = pl.DataFrame(deploys, {"minute": pl.Int64, "component": pl.String}, orient="row")
    changes = changes.select(time, "component", kind=pl.lit("deployment"), summary="Deploy " + pl.col("component"))
    return pl.concat(tables).with_columns(time).drop("minute"), changes


def _service(rng, number, demand, deploys, planted):
    name, minutes = service_name(number), np.arange(len(demand))
    peak, load, work = between(rng, 30, 30_000), between(rng, 0.1, 0.5), between(rng, 0.005, 0.3)
    peak, failure_share = max(peak, 600) if number == 0 else peak, between(rng, 1e-5, 3e-3)
    # The autoscaler looks every ten minutes.
    wanted = np.maximum(np.ceil(14 * demand[minutes // 10 * 10]), 6) if rng.random() < 0.6 else 10 + 0 * minutes
    backup = (minutes % DAY - rng.integers(DAY - 40)) // rng.integers(5, 40) == 0
    hog = backup * rng.uniform(0.15, 0.35) * (rng.random() < 0.15)
    usual_bytes, tables, slowness = rng.uniform(0.2, 0.5) * LIMIT_BYTES, [], np.zeros(len(minutes))
    versions = [letters(rng, 9) for _ in range(len(deploys) + 1)]
    for replica in range(int(wanted.max())):
        version = np.searchsorted(deploys + replica // 3, minutes, "right")
        state = np.where(replica < wanted, version, -1)
        for own in np.split(minutes, np.flatnonzero(np.diff(state)) + 1):
            if state[own[0]] < 0:
                continue
            cold = np.exp(-(own - own[0]) / WARM_UP_MINUTES) * (own[0] > 0)
            cpu = np.minimum(load * demand[own] * 14 / np.maximum(wanted[own], 10) + hog[own] + 0.3 * cold, 0.95)
            slowness[own] += (1 + 2 * cold) / (1 - cpu) / wanted[own]
            memory = usual_bytes * (1 - 0.4 * np.exp(-(own - own[0]) / 20)) * (1 + 0.02 * drifting(rng, len(own)))
            if planted and (number, replica) == (1, 0):
                leaked = (own - planted.leak) / planted.leak_minutes
                memory += (LIMIT_BYTES - usual_bytes) * leaked * ((leaked > 0) & (leaked <= 1))
            pod = f"{name}-{versions[state[own[0]]]}-{letters(rng, 5)}"
            use = {"cpu_usage_cores": cpu * rng.lognormal(0, 0.08, len(own)), "memory_working_set_bytes": memory}
            tables.append(_table(name, pod, own, **use))
            tables.append(_table(name, pod, own[::30], memory_limit_bytes=np.full(len(own[::30]), LIMIT_BYTES)))
    shares = np.full(len(minutes), failure_share)
    if planted and number == 0:
        shares[planted.failing : planted.failing + planted.failing_minutes] = 0.2
    requests = rng.poisson(peak * demand)
    failures = rng.binomial(requests, shares)
    noise = rng.lognormal(0, 0.05 + 1 / np.sqrt(np.maximum(requests, 1)))
    totals = {"requests_total": requests.cumsum(), "request_errors_total": failures.cumsum()}
    return [*tables, _table(name, name, minutes, latency_p95_seconds=work * slowness * noise, **totals)]


def _cron_job(rng, number, length):
    every, lasts = int(rng.choice([60, 360, DAY])), rng.integers(3, 25)
    for start in range(rng.integers(every), length - lasts, every):
        name, own = f"report{number}x", np.arange(start, start + lasts)
        use = {"cpu_usage_cores": rng.uniform(0.6, 1, lasts), "memory_working_set_bytes": np.linspace(1e8, 6e8, lasts)}
        yield _table(name, f"{name}-{29_000_000 + start}-{letters(rng, 5)}", own, **use)


def _table(service, component, minutes, **metrics):
    table = pl.DataFrame({"minute": minutes, **{name: values * 1.0 for name, values in metrics.items()}})
    names = {"service": pl.lit(service), "component": pl.lit(component)}
    return table.unpivot(index="minute", variable_name="metric").with_columns(**names)
