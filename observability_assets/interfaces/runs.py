"""Dagster runs in this process. They show in the UI like any other."""

from collections.abc import Callable, Sequence
from datetime import datetime

import dagster as dg

from observability_assets.definitions import HOURLY_ASSETS, defs
from resources.errors import InputError
from resources.lake import Tenant
from resources.orchestration.building import on_partition_built
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import CATALOGUE_JOB, HARVEST_JOB, INCIDENTS_JOB, range_tags, runs_over
from resources.partition import UNDATED

STEPS_AN_HOUR = len(HOURLY_ASSETS)
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def materialize(tenant: Tenant, hours: Sequence[datetime], on_step: Callable[[str], None] = lambda asset: None) -> None:
    """Build the hours, and then the incidents. A failure is raised only when the rest has been built."""
    on_partition_built.set(on_step)
    dated = [hour for hour in hours if hour != UNDATED]
    results = [_execute(tenant, CATALOGUE_JOB)] if UNDATED in hours else []
    results += [_execute(tenant, HARVEST_JOB, run) for run in runs_over(dated)]
    results += [_execute(tenant, INCIDENTS_JOB)] if dated else []
    for result in results:
        _check(result, "the rows have landed, but ")


def run_job(tenant: Tenant, job: str) -> None:
    _check(_execute(tenant, job))


def _execute(tenant: Tenant, job: str, hours: Sequence[datetime] = ()) -> dg.ExecuteInProcessResult:
    with open_instance(tenant.home) as instance:
        return defs.resolve_job_def(job).execute_in_process(
            _QUIET,
            instance,
            partition_key=None if hours else tenant.name,
            tags=range_tags(tenant.name, hours) if hours else {"tenant": tenant.name},
            raise_on_error=False,
        )


def _check(result: dg.ExecuteInProcessResult, preface: str = "") -> None:
    if problem := _problem(result):
        raise InputError(f"{preface}{problem}; see run {result.run_id[:8]} in `ontoscope up`")


def _problem(result: dg.ExecuteInProcessResult) -> str | None:
    for check in result.get_asset_check_evaluations():
        if not check.passed:
            return f"{check.asset_key.to_user_string()} failed its {check.check_name} check for {check.partition}"
    for event in result.get_step_failure_events():
        error = event.step_failure_data.error
        cause = (error.cause or error).message.splitlines()[0] if error else "no cause given"
        return f"{event.step_key} failed ({cause})"
    return None if result.success else "the run was stopped"
