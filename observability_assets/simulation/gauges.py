"""The simulated shop's resource metrics."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from observability_assets.simulation import shop
from observability_assets.simulation.scenario import LENGTH, Scenario

SCRAPE_SECONDS = 15
WARM_UP_SECONDS = 45
# Each metric's range of usual levels, and its noise.
GAUGES = {
    "cpu": ("cpu_percent", 4, 22, 0.15),
    "memory": ("memory_percent", 20, 40, 0.01),
    "disk": ("disk_busy_percent", 1, 6, 0.3),
}
SATURATED = 97


def metrics(scenario: Scenario) -> Iterator[pl.DataFrame]:
    random = np.random.default_rng([scenario.seed, 1])
    scrapes = np.arange(0, LENGTH.total_seconds(), SCRAPE_SECONDS)
    time, replica = np.tile(scrapes, shop.REPLICAS), np.repeat(np.arange(shop.REPLICAS), len(scrapes))
    fault = scenario.fault
    for service in shop.SERVICES:
        rows = {
            "time": time,
            "component": scenario.pods(service, replica, time),
            "node": scenario.nodes(service, replica),
        }
        running = ~scenario.hit("process_down", service, replica, time)
        since_deploy = time - scenario.deploys.get(service, np.inf)
        for reason, (name, low, high, noise) in GAUGES.items():
            value = random.uniform(low, high) * random.lognormal(0, noise, len(time))
            if reason == "cpu":
                value[(since_deploy >= 0) & (since_deploy < WARM_UP_SECONDS)] *= 2.5
                value[(time >= fault.at) & (fault.reason == "traffic")] *= 3
                # A pod that is short of memory spends its time collecting garbage.
                value[scenario.hit("memory", service, replica, time)] *= 2
            value[scenario.hit(reason, service, replica, time)] = SATURATED
            yield pl.DataFrame({**rows, "metric": name, "value": np.minimum(value, 100)}).filter(running)
    for node in shop.NODES:
        value = random.uniform(15, 30) * random.lognormal(0, 0.1, len(scrapes))
        yield pl.DataFrame(
            {"time": scrapes, "component": node, "node": node, "metric": "node_cpu_percent", "value": value}
        )
