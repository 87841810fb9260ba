"""What the sensors share. They keep no state of their own that a restart could lose."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import dagster as dg

from resources.lake.home import open_home
from resources.lake.tenant import Tenant, open_lake
from resources.orchestration.instance import TENANT_PARTITIONS

IN_FLIGHT = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]
# A run that fails or is killed starts again from its first step, which is harmless.
RETRIED = {"dagster/max_retries": "2", "dagster/retry_strategy": "ALL_STEPS"}
# Live work goes ahead of a backfill's queued runs, which may be hours' worth, and behind investigations.
LIVE_PRIORITY = {"dagster/priority": "5"}


def tenants_of(
    context: dg.SensorEvaluationContext | dg.ScheduleEvaluationContext, first: Callable[[str], int] = lambda name: 0
) -> Iterator[Tenant]:
    """Every tenant, the lowest by `first` first. One that is new in the settings gets its partition key here."""
    with open_lake(open_home()) as lake:
        names = lake.home.tenants()
        if set(names) - set(context.instance.get_dynamic_partitions(TENANT_PARTITIONS)):
            context.instance.add_dynamic_partitions(TENANT_PARTITIONS, names)
        yield from map(lake.tenant_to_fill, sorted(names, key=first))


@contextmanager
def sparing_others(context: dg.SensorEvaluationContext, tenant: Tenant) -> Iterator[None]:
    """One tenant's damaged files or bad settings must not fail the tick, which is every tenant's."""
    try:
        yield
    except Exception:
        context.log.exception("the tenant %s was left out", tenant.name)


def run_key(what: str, last: dg.RunRecord | None) -> str:
    """The same after a restart, and new only once another run has been launched."""
    return f"{what} after {last.dagster_run.run_id if last else 'none'}"


def last_run(instance: dg.DagsterInstance, job: str, tags: Mapping[str, str]) -> dg.RunRecord | None:
    return next(iter(instance.get_run_records(dg.RunsFilter(job_name=job, tags=tags), limit=1)), None)
