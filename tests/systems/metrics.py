"""The metrics and log lines of a simulated system. Times are in milliseconds from the first minute."""

import numpy as np
import polars as pl

from tests.systems.requests import served

# So many requests a minute stand for all of a service's.
SAMPLE = 200
MAX_LINES = 20
CORES, BYTES = 2, 2**31


def requests_of(rng, conditions):
    """A row for each request of the sample, with the number that it stands for."""
    tables, found = [], served(rng, conditions, SAMPLE)
    minutes, ranks = np.divmod(np.arange(len(conditions.minutes) * SAMPLE), SAMPLE)
    for name, state in conditions.states.items():
        pods, ms, failed = found[name]
        counts = rng.poisson(conditions.system.requests_to(state.service) * conditions.demand)[minutes]
        weight = counts // SAMPLE + (ranks < counts % SAMPLE)
        failures = np.where(failed, weight, rng.binomial(weight, state.strays[minutes]))
        table = pl.DataFrame({"minute": minutes, "ms": ms, "weight": weight, "failures": failures, "service": name})
        pod_names = pl.Series("component", [pod.name for pod in state.pods])[pods]
        tables.append(table.with_columns(pod_names).filter((weight > 0) & state.reports[minutes]))
    return pl.concat(tables)


def request_metrics(habits, requests):
    seconds, total, failures = pl.col("ms") / 1000, pl.sum("weight"), pl.sum("failures")
    measures = {"latency_avg_seconds": seconds.mean()}
    if habits.percentiles:
        measures |= {f"latency_p{share}_seconds": seconds.quantile(share / 100, "linear") for share in (50, 95, 99)}
    if habits.counters:
        measures |= {"requests_total": total, "request_errors_total": failures}
    else:
        measures |= {"requests": total, "availability": 100 * (1 - failures / total)}
    requests = requests.with_columns(_period(habits), component="component" if habits.by_pod else "service")
    table = requests.group_by("service", "component", "at").agg(**measures).sort("at", "component")
    table = table.with_columns(pl.col("^.*_total$").cum_sum().over("component"))
    return table.unpivot(index=["service", "component", "at"], variable_name="metric")


def resource_metrics(rng, conditions):
    habits, tables = conditions.system.habits, []

    def add(service, name, node, reports, cpu, memory):
        cpu = np.clip(cpu * rng.lognormal(0, 0.08, len(cpu)), 0.002, 1)
        if habits.percentages or not service:
            use = {"cpu_utilization_percent": 100 * cpu, "memory_utilization_percent": 100 * memory}
        else:
            use = {"cpu_usage_cores": CORES * cpu, "memory_usage_bytes": BYTES * memory}
        table = pl.DataFrame({"minute": conditions.minutes, **use}).filter(reports)
        place = {"service": pl.lit(service, pl.String), "component": pl.lit(name), "node": pl.lit(node)}
        tables.append(table.unpivot(index="minute", variable_name="metric").with_columns(**place))

    loads = {node: [] for node in conditions.system.nodes}
    for name, state in conditions.states.items():
        for pod, load in zip(state.pods, state.load, strict=True):
            add(name, pod.name, pod.node, pod.alive & state.reports, load, pod.memory)
            loads[pod.node].append(np.minimum(load, 1) * pod.alive)
    for service, name, alive, use in conditions.workers:
        add(service, name, conditions.system.nodes[0], alive, use, 0.1 + use / 2)
    for node, hog in conditions.node_hogs.items():
        add(None, node, node, conditions.minutes >= 0, 0.05 + hog + sum(loads[node]) / 10, 0.5 + 0 * hog)
    keys = "service", "component", "node", "metric", _period(habits)
    return pl.concat(tables).group_by(*keys, maintain_order=True).agg(pl.mean("value"))


def log_lines(rng, conditions, requests):
    """A service says whether a failure is its own or that of a call."""
    own = {name: (state.failing + state.strays).tolist() for name, state in conditions.states.items()}
    shares = pl.DataFrame({"service": own.keys(), "own": own.values(), "minute": [conditions.minutes] * len(own)})
    by_minute = requests.group_by("service", "component", "minute").agg(pl.sum("weight", "failures"))
    counts = by_minute.join(shares.explode("own", "minute"), ["service", "minute"]).sort("component", "minute")
    its_own = np.minimum(rng.binomial(counts["weight"], np.minimum(counts["own"], 1)), counts["failures"])
    tables = []
    for level, message, lines in (
        ("INFO", "handled a request", np.ones(len(counts), int)),
        ("ERROR", "request failed: unexpected empty field", its_own),
        ("ERROR", "request failed: a call to another service failed", counts["failures"] - its_own),
    ):
        rows = counts[np.repeat(np.arange(len(counts)), np.minimum(lines, MAX_LINES))]
        at = (rows["minute"] + rng.random(len(rows))) * 60_000
        tables.append(rows.select("service", "component", at=at, level=pl.lit(level), message=pl.lit(message)))
    return pl.concat(tables)


def _period(habits):
    return (pl.col("minute") // habits.minutes_a_sample * habits.minutes_a_sample * 60_000.0).alias("at")
