"""`/metrics` and `/health`. Both read what every process has written, and name no tenant."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import accumulate

import dagster as dg
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.metrics_core import Metric as Family
from prometheus_client.utils import floatToGoString
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from observability_assets.interfaces.web.access import admit_operator
from observability_assets.operations.service import Service
from resources.config.errors import InputError
from resources.lake import inbox
from resources.lake.home import Home, open_home
from resources.lake.tenant import open_lake
from resources.llm import breaker, ledger
from resources.telemetry import counting
from resources.telemetry.counting import BUCKET_SECONDS, Count, Metric

VITAL = {"settings", "daemon", "code_server", "work"}


class Health:
    def __init__(self, home: Home, on_loopback: bool, instance: dg.DagsterInstance, service: Service | None) -> None:
        self._home, self._on_loopback, self._instance, self._service = home, on_loopback, instance, service

    def metrics(self, request: Request) -> Response:
        admit_operator(request, self._home, self._on_loopback)
        registry = CollectorRegistry(auto_describe=False)
        registry.register(self)
        try:
            return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
        except InputError:
            return Response("the state database or the settings cannot be read; see /health\n", 503)

    def health(self, request: Request) -> Response:
        """Only what stops incidents from being answered makes it a 503."""
        admit_operator(request, self._home, self._on_loopback)
        state = _works(lambda: ledger.in_flight(self._home))
        parts = {
            "settings": _works(lambda: open_home(self._home.path).settings),
            **(self._service.checks() if self._service else {"daemon": False}),
            "state": state,
            "model": not (state and any(self._breakers().values())),
        }
        failing = {name for name, well in parts.items() if not well}
        status = "down" if failing & VITAL else "degraded" if failing else "ok"
        checks = {name: "ok" if well else "failing" for name, well in parts.items()}
        return JSONResponse({"status": status, "checks": checks}, 503 if status == "down" else 200)

    def collect(self) -> Iterator[Family]:
        counts = counting.read(self._home)
        for metric in Metric:
            yield (_histogram if metric.is_histogram else _counter)(metric, counts[metric.series])
        breakers = GaugeMetricFamily(
            "ontoscope_breaker_open", "Whether calls to a model are held back.", labels=["model"]
        )
        for model, is_open in self._breakers().items():
            breakers.add_metric([model], is_open)
        yield breakers
        yield GaugeMetricFamily("ontoscope_model_calls_in_flight", "Calls under way.", ledger.in_flight(self._home))
        queued = self._instance.get_runs_count(dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED]))
        depth = GaugeMetricFamily("ontoscope_queue_depth", "Runs and deliveries that are waiting.", labels=["queue"])
        depth.add_metric(["runs"], queued)
        with open_lake(open_home(self._home.path)) as lake:
            depth.add_metric(["inbox"], sum(len(inbox.waiting(lake.tenant(name))) for name in lake.home.tenants()))
        yield depth

    def _breakers(self) -> dict[str, bool]:
        return breaker.states(self._home, os.environ.get("LLM_BASE_URL", "").strip().rstrip("/"))


def _works(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except InputError:
        return False
    return True


def _counter(metric: Metric, counts: list[Count]) -> Family:
    family = Family(metric.series, metric.value, "counter")
    for count in counts:
        family.add_sample(f"{metric.series}_total", count.labels, count.value)
    return family


def _histogram(metric: Metric, counts: list[Count]) -> Family:
    family = Family(metric.series, metric.value, "histogram")
    groups: dict[tuple[tuple[str, str], ...], dict[str, float]] = defaultdict(dict)
    for count in counts:
        labels = dict(count.labels)
        bound = labels.pop("le", "sum")
        groups[tuple(labels.items())][bound] = count.value
    for pairs, values in groups.items():
        totals = list(accumulate(values.get(str(bound), 0) for bound in BUCKET_SECONDS))
        for upper, total in zip(BUCKET_SECONDS, totals, strict=True):
            family.add_sample(f"{metric.series}_bucket", {**dict(pairs), "le": floatToGoString(upper)}, total)  # type: ignore[no-untyped-call]
        family.add_sample(f"{metric.series}_count", dict(pairs), totals[-1])
        family.add_sample(f"{metric.series}_sum", dict(pairs), values.get("sum", 0))
    return family
