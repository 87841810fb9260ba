"""Plays the shop's requests, many at a time, and records their spans and log lines."""

import numpy as np
import polars as pl

from observability_assets.simulation import shop
from observability_assets.simulation.scenario import LENGTH, Flags, Numbers, Scenario, Seconds
from observability_assets.simulation.shop import Operation

# How many times longer a pod's own work takes under each fault.
SLOWDOWN = {"cpu": 12, "memory": 4, "disk": 7}
SURGE = 6
OUTSIDE_SECONDS = 0.004


class Traffic:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._random = np.random.default_rng(scenario.seed)
        self.spans: list[pl.DataFrame] = []
        self.logs: list[pl.DataFrame] = []
        arrivals = self._arrivals()
        pages = self._random.choice(len(shop.PAGES), len(arrivals), p=list(shop.PAGES.values()))
        for number, page in enumerate(shop.PAGES):
            start = arrivals[pages == number]
            self._serve(page, self._ids(start), None, self._replicas(start), start)

    def _arrivals(self) -> Seconds:
        length, fault = LENGTH.total_seconds(), self._scenario.fault
        usual = self._random.uniform(0, length, int(length * shop.REQUESTS_A_SECOND))
        extra = (length - fault.at) * shop.REQUESTS_A_SECOND * (SURGE - 1) * (fault.reason == "traffic")
        return np.concatenate([usual, self._random.uniform(fault.at, length, int(extra))])

    def _serve(
        self, operation: Operation, trace: Numbers, parent: Numbers | None, replica: Numbers, start: Seconds
    ) -> tuple[Seconds, Flags]:
        """Returns when each request ends, and whether it failed."""
        service, span = operation.service, self._ids(start)

        def log(rows: Flags, level: str, message: str) -> None:
            text = pl.format(message + " (request {})", *[pl.col("span_id") % 9973] * (message.count("{}") + 1))
            lines = self._rows(service, replica, now, trace, span).filter(rows)
            self.logs.append(lines.with_columns(level=pl.lit(level), message=text))

        now = start + self._work(operation, replica, start)
        buggy = np.any(
            [self._scenario.hit(reason, service, replica, start) for reason in ("application_error", "change")], 0
        )
        failed = buggy & self._chance(0.6, start)
        log(failed, "error", "unhandled KeyError: 'region' in " + operation.name)
        log(
            self._chance(0.03 * (service in shop.BACKGROUND_ERRORS), start),
            "error",
            shop.BACKGROUND_ERRORS.get(service, ""),
        )
        failed |= self._chance(0.001, start)
        targets: list[Operation | str] = [*operation.calls, *filter(None, [operation.outside])]
        for target in targets:
            going, broke = ~failed, np.zeros_like(failed)
            now[going], broke[going] = self._call(
                service, target, trace[going], span[going], replica[going], now[going]
            )
            log(broke, "error", f"call to {target if isinstance(target, str) else target.service} failed")
            failed |= broke
        log(~failed, "info", f"{operation.name} done")
        self._record(service, operation.name, "server", replica, start, now, trace, span, parent, failed)
        return now, failed

    def _call(
        self, service: str, target: Operation | str, trace: Numbers, parent: Numbers, replica: Numbers, start: Seconds
    ) -> tuple[Seconds, Flags]:
        span, hit = self._ids(start), self._scenario.hit
        if isinstance(target, str):
            name, stalled = target, hit("dependency", service, replica, start)
            end = start + self._jitter(OUTSIDE_SECONDS, start) + stalled * self._jitter(0.7, start)
            failed = stalled & self._chance(0.2, start)
        else:
            name, there = f"{target.service}/{target.name}", self._replicas(start)
            lossy = hit("network", service, replica, start) | hit("network", target.service, there, start)
            wire = self._jitter(0.0006, start) + lossy * self._jitter(0.15, start)
            end, failed = start + wire, hit("process_down", target.service, there, start)
            up = ~failed
            end[up], failed[up] = self._serve(target, trace[up], span[up], there[up], end[up])
            end += wire
        self._record(service, name, "client", replica, start, end, trace, span, parent, failed)
        return end, failed

    def _work(self, operation: Operation, replica: Numbers, start: Seconds) -> Seconds:
        seconds, fault = self._jitter(operation.work_ms / 1000, start), self._scenario.fault
        seconds[self._scenario.hit(fault.reason, operation.service, replica, start)] *= SLOWDOWN.get(fault.reason, 1)
        seconds[(start >= fault.at) & (fault.reason == "traffic")] *= 2.5
        return seconds

    def _record(
        self,
        service: str,
        name: str,
        kind: str,
        replica: Numbers,
        start: Seconds,
        end: Seconds,
        trace: Numbers,
        span: Numbers,
        parent: Numbers | None,
        failed: Flags,
    ) -> None:
        self.spans.append(
            self._rows(service, replica, start, trace, span).with_columns(
                parent_id=pl.lit(None, pl.Int64) if parent is None else parent,
                operation=pl.lit(name),
                kind=pl.lit(kind),
                duration_s=end - start,
                status=np.where(failed, "error", "ok"),
            )
        )

    def _rows(self, service: str, replica: Numbers, time: Seconds, trace: Numbers, span: Numbers) -> pl.DataFrame:
        pods, nodes = self._scenario.pods(service, replica, time), self._scenario.nodes(service, replica)
        return pl.DataFrame({"time": time.copy(), "component": pods, "node": nodes, "trace_id": trace, "span_id": span})

    def _ids(self, like: Seconds) -> Numbers:
        return self._random.integers(1 << 62, size=len(like))

    def _replicas(self, like: Seconds) -> Numbers:
        return self._random.integers(shop.REPLICAS, size=len(like))

    def _jitter(self, seconds: float, like: Seconds) -> Seconds:
        return seconds * self._random.lognormal(0, 0.35, len(like))

    def _chance(self, share: float, like: Seconds) -> Flags:
        return self._random.random(len(like)) < share
