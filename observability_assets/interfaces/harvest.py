"""Materializes hours as Dagster runs in this process. They show in the UI like any other."""

from collections.abc import Callable, Sequence
from datetime import datetime

import dagster as dg

from observability_assets.definitions import HOURLY_ASSETS, defs
from resources.errors import InputError
from resources.home import Home
from resources.orchestration.hourly import on_hour_built
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import HARVEST_JOB, range_tags, runs_over

STEPS_AN_HOUR = len(HOURLY_ASSETS)
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def materialize(home: Home, tenant: str, hours: Sequence[datetime], on_step: Callable[[str], None]) -> None:
    on_hour_built.set(on_step)
    job = defs.resolve_job_def(HARVEST_JOB)
    with open_instance(home) as instance:
        results = [
            job.execute_in_process(_QUIET, instance, tags=range_tags(tenant, run), raise_on_error=False)
            for run in runs_over(hours)
        ]
    for result in results:
        if problem := _problem(result):
            raise InputError(f"the rows have landed, but {problem}; see run {result.run_id[:8]} in `ontoscope up`")


def _problem(result: dg.ExecuteInProcessResult) -> str | None:
    for check in result.get_asset_check_evaluations():
        if not check.passed:
            return f"{check.asset_key.to_user_string()} failed its {check.check_name} check for {check.partition}"
    for event in result.get_step_failure_events():
        error = event.step_failure_data.error
        cause = (error.cause or error).message.splitlines()[0] if error else "no cause given"
        return f"{event.step_key} failed ({cause})"
    return None if result.success else "the run was stopped"
