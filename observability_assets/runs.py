"""Dagster runs in this process. They show in the UI like any other."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

import dagster as dg

from observability_assets.definitions import HOURLY_ASSETS, PIPELINE, defs
from observability_assets.enrichers import ENRICHERS, chat_links
from observability_assets.graph.delta import FACTS_SUFFIX
from observability_assets.investigation.assets import CHECKS as INVESTIGATION_CHECKS
from observability_assets.investigation.assets import evidence_bundle, investigation
from observability_assets.knowledge.assets import CHECKS as MEMORY_CHECKS
from observability_assets.lake.tables import TABLES
from observability_assets.remediation import execution
from observability_assets.remediation.assets import fix_card
from observability_assets.reports.assets import report
from resources.config.errors import InputError
from resources.graph.store import GRAPH_SUFFIX
from resources.lake.tenant import Tenant
from resources.llm.gateway import gateway_for
from resources.orchestration import partitions
from resources.orchestration.building import Step, on_step_done
from resources.orchestration.instance import open_instance

# With more stretches than this, scattered hours share runs, which hold this many.
FEW_STRETCHES = 4
SCATTERED_HOURS_A_RUN = 200
_ADVISORY = {*MEMORY_CHECKS, *INVESTIGATION_CHECKS}
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def assets_after(tenant: Tenant, tables: Collection[str], hours: Sequence[datetime]) -> list[dg.AssetKey]:
    """The hourly assets that the tables feed, without the enrichers that have no rows in these hours."""
    present = {segment.table for hour in hours for segment in tenant.partition(hour).manifest().segments}
    idle = [each.name for each in ENRICHERS if each.name in TABLES and each.name not in present]
    skipped = {dg.AssetKey(name + suffix) for name in idle for suffix in (FACTS_SUFFIX, GRAPH_SUFFIX)}
    if "chat" in idle or not gateway_for(tenant):
        skipped.add(dg.AssetKey(chat_links.DATASET))
    fed = dg.AssetSelection.assets(*tables).downstream().resolve(PIPELINE)
    return [asset.key for asset in HOURLY_ASSETS if asset.key in fed - skipped]


def materialize(
    tenant: Tenant,
    hours: Sequence[datetime],
    assets: Sequence[dg.AssetKey] | None = None,
    catalogue: bool = False,
    on_step: Callable[[Step], None] = lambda step: None,
) -> None:
    """Build the catalogue, the hours, and then the incidents. A failure is raised only when the rest is built."""
    on_step_done.set(on_step)
    results = [_execute(tenant, partitions.CATALOGUE_JOB, partition_key=tenant.name)] if catalogue else []
    results += [_execute(tenant, partitions.HARVEST_JOB, asset_selection=assets, **run) for run in _runs(tenant, hours)]
    if hours and (assets is None or {dg.AssetKey("signals_graph"), dg.AssetKey("alerts")} & set(assets)):
        results.append(_execute(tenant, partitions.INCIDENTS_JOB, partition_key=tenant.name))
    for result in results:
        _check(result, "the rows have landed, but ")


def run_job(tenant: Tenant, job: str, **configs: Mapping[str, object]) -> None:
    """`configs` are by asset."""
    _check(_execute(tenant, job, configs=configs, partition_key=tenant.name))


def index_knowledge(tenant: Tenant) -> None:
    """From what is shelved, without reading any folder again."""
    run_job(tenant, partitions.KNOWLEDGE_JOB, knowledge_index={"reread": False})


def learn_from_verdicts(tenant: Tenant) -> None:
    index_knowledge(tenant)
    run_job(tenant, partitions.PRIORS_JOB)


def investigate_incident(tenant: Tenant, incident_id: str) -> None:
    """Up to its report. Somebody who asks for it need not be notified."""
    key = partitions.incident_key(tenant.name, incident_id)
    with open_instance(tenant.home) as instance:
        instance.add_dynamic_partitions(str(partitions.incidents.name), [key])
    assets = [asset.key for asset in (evidence_bundle, investigation, fix_card, report)]
    _check(_execute(tenant, partitions.INVESTIGATION_JOB, partition_key=key, asset_selection=assets))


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
    if len(stretches) <= FEW_STRETCHES:
        return [{"tags": partitions.range_tags(tenant.name, stretch)} for stretch in stretches]
    keys = [str(partitions.key_of(tenant.name, hour)) for hour in hours]
    batches = [keys[first : first + SCATTERED_HOURS_A_RUN] for first in range(0, len(keys), SCATTERED_HOURS_A_RUN)]
    return [{"partition_key": batch[-1], "also": batch[:-1]} for batch in batches]


def _execute(
    tenant: Tenant, job: str, also: Sequence[str] = (), configs: Mapping[str, object] = {}, **options: Any
) -> dg.ExecuteInProcessResult:
    config = {
        **_QUIET,
        **partitions.also_building(also),
        "ops": {name: {"config": each} for name, each in configs.items()},
    }
    options["tags"] = {**options.get("tags", {}), "tenant": tenant.name}
    with open_instance(tenant.home) as instance:
        return defs.resolve_job_def(job).execute_in_process(config, instance, raise_on_error=False, **options)


def _check(result: dg.ExecuteInProcessResult, preface: str = "") -> None:
    if problem := _problem(result):
        raise InputError(f"{preface}{problem}; see run {result.run_id[:8]} in `ontoscope up`")


def _problem(result: dg.ExecuteInProcessResult) -> str | None:
    for check in result.get_asset_check_evaluations():
        if not check.passed and check.check_name not in _ADVISORY:
            return f"{check.asset_key.to_user_string()} failed its {check.check_name} check for {check.partition}"
    for event in result.get_step_failure_events():
        error = event.step_failure_data.error
        cause = (error.cause or error).message.splitlines()[0] if error else "no cause given"
        return f"{event.step_key} failed ({cause})"
    return None if result.success else "the run was stopped"
