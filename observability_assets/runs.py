"""Dagster runs in this process. They show in the UI like any other."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

import dagster as dg

from observability_assets.datasets.builder import Step, on_step_done
from observability_assets.datasets.planning import Planner
from observability_assets.datasets.step import FAILED
from observability_assets.definitions import defs
from observability_assets.feedback import past
from observability_assets.feedback.datasets import LEARNT
from observability_assets.lake.tables import ARRIVALS
from observability_assets.registry import GRAPH
from observability_assets.remediation import execution
from observability_assets.reports import notifying
from resources.config.errors import InputError
from resources.lake.incident_files import REGISTER
from resources.lake.tenant import Tenant
from resources.orchestration import partitions
from resources.orchestration.instance import open_instance

# A run costs as much as many small hours. So with more stretches than this, hours share runs, which hold this many.
FEW_STRETCHES = 1
SCATTERED_HOURS_A_RUN = 500
_QUERY_INTERRUPTED = "RuntimeError: Query interrupted"
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def materialize(
    tenant: Tenant,
    hours: Sequence[datetime],
    assets: Collection[str] | None = None,
    on_step: Callable[[Step], None] = lambda step: None,
    poll: bool = True,
    earlier: Sequence[dg.ExecuteInProcessResult] = (),
) -> None:
    """Build the hours, then what that has made stale in later ones, then the incidents.

    A failure, in these runs or the `earlier` ones, is raised only when the rest is built.
    """
    on_step_done.set(on_step)
    planner, names = Planner(GRAPH), assets or [each.name for each in GRAPH.hourly]
    results = [*earlier, *(_harvest(tenant, names, poll, **run) for run in _runs(tenant, hours))]
    later = planner.plan(tenant, set(planner.after(tenant, hours, *names)) - set(hours))
    results += [_harvest(tenant, later.assets(later.hours), poll, **run) for run in _scattered(tenant, later.hours)]
    if hours and {each.asset for each in GRAPH[REGISTER].inputs} & {*names} - {ARRIVALS}:
        results.append(_execute(tenant, partitions.INCIDENTS_JOB, partition_key=tenant.name))
    for result in results:
        _check(result, "the rows have landed, but ")


def load_catalogue(tenant: Tenant) -> dg.ExecuteInProcessResult:
    return _execute(tenant, partitions.CATALOGUE_JOB, partition_key=tenant.name)


def catch_up(tenant: Tenant, earlier: Sequence[dg.ExecuteInProcessResult] = ()) -> None:
    """Build whatever is stale in any hour."""
    stale = Planner(GRAPH).plan(tenant, tenant.hours())
    materialize(tenant, stale.hours, stale.assets(stale.hours), poll=False, earlier=earlier)


def run_job(tenant: Tenant, job: str, **configs: Mapping[str, object]) -> None:
    """`configs` are by asset."""
    _check(_execute(tenant, job, configs=configs, partition_key=tenant.name))


def index_knowledge(tenant: Tenant) -> None:
    """From the stored copies, without reading any folder again."""
    run_job(tenant, partitions.KNOWLEDGE_JOB, knowledge_index={"reread": False})


def tune_retrieval(tenant: Tenant) -> None:
    _check(_execute(tenant, partitions.KNOWLEDGE_JOB, ["retrieval_adapter"], partition_key=tenant.name))


def learn_from_verdicts(tenant: Tenant) -> None:
    index_knowledge(tenant)
    learn_priors(tenant)


def learn_priors(tenant: Tenant) -> None:
    _check(_execute(tenant, partitions.PRIORS_JOB, [past.DATASET, *LEARNT], partition_key=tenant.name))


def investigate_incident(tenant: Tenant, incident_id: str) -> None:
    """Up to its report. Somebody who asks for it need not be notified."""
    key = partitions.incident_key(tenant.name, incident_id)
    with open_instance(tenant.home) as instance:
        instance.add_dynamic_partitions(str(partitions.incidents.name), [key])
    assets = GRAPH.downstream("evidence_bundle") - {notifying.DATASET, execution.FIX_RUNS}
    _check(_execute(tenant, partitions.INVESTIGATION_JOB, assets, partition_key=key))


def run_fix(tenant: Tenant, incident_id: str) -> execution.Run:
    """A step that fails is in the result. A refusal is raised."""
    config = {"tenant": tenant.name, "incident": incident_id, "dry_run": False}
    result = _execute(tenant, partitions.FIX_JOB, configs={"run_steps": config})
    for failure in (event.step_failure_data.user_failure_data for event in result.get_step_failure_events()):
        if failure and "steps" not in failure.metadata:
            raise InputError(failure.description)
    if not (done := execution.last_run(tenant, incident_id)) or not done.failures:
        _check(result)
    assert done
    return done


def _runs(tenant: Tenant, hours: Sequence[datetime]) -> list[dict[str, Any]]:
    stretches = list(partitions.runs_over(hours))
    if len(stretches) > FEW_STRETCHES:
        return _scattered(tenant, hours)
    return [{"tags": partitions.range_tags(tenant.name, stretch)} for stretch in stretches]


def _scattered(tenant: Tenant, hours: Sequence[datetime]) -> list[dict[str, Any]]:
    keys = [str(partitions.key_of(tenant.name, hour)) for hour in hours]
    batches = [keys[first : first + SCATTERED_HOURS_A_RUN] for first in range(0, len(keys), SCATTERED_HOURS_A_RUN)]
    return [{"partition_key": batch[-1], "also": batch[:-1]} for batch in batches]


def _harvest(tenant: Tenant, assets: Collection[str], poll: bool, **options: Any) -> dg.ExecuteInProcessResult:
    configs = {ARRIVALS: {"poll": poll}} if ARRIVALS in assets else {}
    return _execute(tenant, partitions.HARVEST_JOB, assets, configs=configs, **options)


def _execute(
    tenant: Tenant,
    job: str,
    assets: Collection[str] | None = None,
    also: Sequence[str] = (),
    configs: Mapping[str, object] = {},
    **options: Any,
) -> dg.ExecuteInProcessResult:
    config = {
        **_QUIET,
        **partitions.also_building(also),
        "ops": {name: {"config": each} for name, each in configs.items()},
    }
    options["tags"] = {**options.get("tags", {}), "tenant": tenant.name}
    selection = None if assets is None else [*map(dg.AssetKey, assets)]
    # The output is the command's own, and the processes that would copy it print tracebacks on Ctrl-C.
    with open_instance(tenant.home, capture_output=False, batched=True) as instance:
        result = defs.resolve_job_def(job).execute_in_process(
            config, instance, raise_on_error=False, asset_selection=selection, **options
        )
    # Dagster turns Ctrl-C into a failure, after which the next run would start.
    if any(_is_interruption(getattr(event.event_specific_data, "error", None)) for event in result.all_events):
        raise KeyboardInterrupt
    return result


def _is_interruption(error: Any) -> bool:
    if error is None:
        return False
    # DuckDB replaces Dagster's error with its own.
    is_it = error.cls_name == "DagsterExecutionInterruptedError" or error.message.strip() == _QUERY_INTERRUPTED
    return is_it or _is_interruption(error.cause or error.context)


def _check(result: dg.ExecuteInProcessResult, preface: str = "") -> None:
    if problem := _problem(result):
        raise InputError(f"{preface}{problem}; see run {result.run_id[:8]} in `ontoscope up`")


def _problem(result: dg.ExecuteInProcessResult) -> str | None:
    for check in result.get_asset_check_evaluations():
        if not check.passed and check.severity is dg.AssetCheckSeverity.ERROR:
            name, where = check.asset_key.to_user_string(), check.partition or check.metadata[FAILED].value
            return f"{name} failed its {check.check_name} check for {where} ({check.description})"
    for event in result.get_step_failure_events():
        error = event.step_failure_data.error
        cause = (error.cause or error).message.splitlines()[0] if error else "no cause given"
        return f"{event.step_key} failed ({cause})"
    return None if result.success else "the run was stopped"
