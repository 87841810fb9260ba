"""Reads a cluster, or a dump of one, into a home that is thrown away afterwards."""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from observability_assets.datasets.builder import Builder
from observability_assets.detection.signal import comparison_of
from observability_assets.investigation.inquiry import EVIDENCE
from observability_assets.kubernetes.context import RuleContext
from observability_assets.kubernetes.diagnosis import diagnose
from observability_assets.kubernetes.history import clusters_at
from observability_assets.kubernetes.thresholds import LATELY
from observability_assets.kubernetes.versions import versions_in
from observability_assets.lake import landing
from observability_assets.ranking.window import Question
from observability_assets.registry import GRAPH
from resources.config.clock import Window
from resources.config.errors import InputError
from resources.config.source_settings import Kubernetes
from resources.lake.home import open_home
from resources.lake.tenant import Tenant, open_lake
from resources.sources.kubernetes import snapshots
from resources.sources.kubernetes.dump import Log
from resources.sources.kubernetes.objects import Pod
from resources.sources.kubernetes.rows import TABLE
from resources.sources.reading import Reading, ReadOptions
from resources.sources.records import chunk_of

if TYPE_CHECKING:
    from resources.sources.kubernetes.api import Api

MAX_LOGS = 60
LOGS_AT_ONCE = 8


@contextmanager
def scratch_tenant() -> Iterator[Tenant]:
    with tempfile.TemporaryDirectory(prefix="ontoscope-") as folder, open_lake(open_home(Path(folder))) as lake:
        yield lake.tenant_to_fill("cluster")


def land_dump(tenant: Tenant, paths: Sequence[Path]) -> list[str]:
    """Returns notes on what could not be read."""
    landed = landing.land(tenant, list(snapshots.read_together(paths, ReadOptions())), ReadOptions())
    return [f"Rejected rows: {landed.rejected:,}. The first is {landed.first_reject}."] if landed.rejected else []


def land_cluster(tenant: Tenant, source: Kubernetes) -> list[str]:
    """With the recent logs of its troubled pods. Returns notes on what could not be read."""
    from resources.sources.kubernetes import api, watching

    updates = watching.snapshot(cluster := api.Api(source), source)
    if not any(each.items for each in updates if each.resource.kind == "Pod") and updates[0].note:
        raise InputError(
            f"pods cannot be listed ({updates[0].note}); name a namespace that you may read with --namespace"
        )
    now = updates[0].time
    landing.land(
        tenant, [Reading(tenant.folder, TABLE, chunk_of(watching.rows_from(updates, "")), "objects")], ReadOptions()
    )
    _builder(tenant).refresh(GRAPH[TABLE], tenant.hours()[-1])
    logs, failures = _logs(cluster, _worth_reading(tenant, now))
    if rows := list(snapshots.log_rows(logs, now)):
        landing.land(tenant, [Reading(tenant.folder, "logs", chunk_of(rows), "logs")], ReadOptions())
    return [f"Logs that could not be read: {len(failures)} ({failures[0]})."] if failures else []


def last_minutes(tenant: Tenant) -> Question:
    """Those up to the newest snapshot. It builds what their investigation reads."""
    builder = _builder(tenant)
    hours = [hour for hour in tenant.hours() if tenant.segments(TABLE, hour)]
    if not hours:
        raise InputError("there are no Kubernetes objects in it")
    for hour in hours:
        builder.refresh(GRAPH[TABLE], hour)
    end = versions_in(tenant, hours[-1:])[-1].time.replace(microsecond=0) + timedelta(seconds=1)
    comparison = comparison_of(Window(end - LATELY, end))
    builder.refresh_for(EVIDENCE, Window(comparison.baseline.start, end).hours())
    return Question(comparison)


def _builder(tenant: Tenant) -> Builder:
    """The home is thrown away, so Dagster is not told."""
    return Builder(GRAPH, tenant, report=lambda builder, result: None)


def _worth_reading(tenant: Tenant, now: datetime) -> list[Pod]:
    """One pod of each workload that has a finding, or calls a Service that has one."""
    (cluster,) = clusters_at(tenant, Window(now - LATELY, datetime.now(UTC)))
    context = RuleContext(cluster)
    findings = diagnose(context)
    refs = [ref for each in findings for ref in (each.blamed, *sorted(each.affected))]
    refs += [address.caller for each in findings for address in context.addresses_to(each.blamed)]
    workloads = (cluster.workloads[ref] for ref in dict.fromkeys(refs) if ref in cluster.workloads)
    started = ([pod for pod in each.all_pods if pod.statuses or pod.init_statuses] for each in workloads)
    return [min(pods, key=lambda pod: (pod.is_ready, pod.phase == "Succeeded")) for pods in started if pods]


def _logs(cluster: "Api", pods: Sequence[Pod]) -> tuple[list[Log], list[str]]:
    def read(pod: Pod, container: str, previous: bool) -> Log | str:
        try:
            return Log(
                pod.namespace,
                pod.name,
                container,
                cluster.log(pod.namespace, pod.name, container, snapshots.LINES_KEPT, previous),
            )
        except InputError as error:
            return str(error)

    wanted = [
        (pod, status.name, previous)
        for pod in pods
        for status in (*(each for each in pod.init_statuses if not each.ready), *pod.statuses)
        for previous, is_there in ((False, status.running or status.terminated), (True, status.last_exit))
        if is_there
    ]
    with ThreadPoolExecutor(LOGS_AT_ONCE) as threads:
        found = list(threads.map(lambda each: read(*each), wanted[:MAX_LOGS]))
    return [each for each in found if isinstance(each, Log)], [each for each in found if isinstance(each, str)]
