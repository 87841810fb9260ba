import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg

from resources.lake.home import open_home
from resources.lake.incident_files import entries, outcomes
from resources.lake.tenant import Tenant
from resources.orchestration.partitions import INVESTIGATION_JOB, incident_key, incidents
from resources.orchestration.recovery import WARM_TAG
from resources.orchestration.trace_resource import TRACEPARENT_TAG
from resources.telemetry import incident_trace, tracing
from sensors.launching import IN_FLIGHT, RETRIED, last_run, run_key, sparing_others, tenants_of

# The least time between two investigations of one incident.
DEBOUNCE_SECONDS = 60
# An incident that began longer ago is history, and waits until no other is being investigated.
LIVE = timedelta(hours=2)
MAX_AT_ONCE = 8
# An incident's start, partition key and evidence.
Unanswered = tuple[datetime, str, str]


@dg.sensor(job_name=INVESTIGATION_JOB, minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
def new_evidence(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    """Gives each new incident its partition and its investigation, and investigates again when evidence is added."""
    unanswered: list[Unanswered] = []
    for tenant in tenants_of(context):
        with sparing_others(context, tenant):
            # In this order: once a claim on what was found here has ended, its runs are on record.
            if (found := [*_unanswered(tenant)]) and not tenant.home.store.is_locked(_claim(tenant)):
                unanswered += found
    requests = [
        dg.RunRequest(key, partition_key=partition, tags={**tags, **RETRIED})
        for key, partition, tags in _due(context.instance, unanswered)
    ]
    keys = [str(request.partition_key) for request in requests]
    return dg.SensorResult(requests, dynamic_partitions_requests=[incidents.build_add_request(keys)] if keys else [])


def claimed(tenant: Tenant) -> AbstractContextManager[object]:
    """The sensor leaves the tenant's incidents to the investigator meanwhile."""
    return tenant.home.store.locked(_claim(tenant))


def warm_requests(instance: dg.DagsterInstance, tenant: Tenant) -> list[dg.RunRequest]:
    """What the sensor would ask for at its next tick, for a tenant's live incidents. Nothing, if it is turned off."""
    states = instance.all_instigator_state()
    if any(each.instigator_name == new_evidence.name and not each.is_running for each in states):
        return []
    # What killed the investigator once is left to a process of its own.
    live = [each for each in live_unanswered(tenant) if not _failed_warm(_last_run(instance, each[1]))]
    # With these, the daemon takes a request that crossed with this one for a repeat. It cannot retry such a run.
    own = {WARM_TAG: "true", "dagster/sensor_name": new_evidence.name, "dagster/max_retries": "0"}
    return [
        dg.RunRequest(key, partition_key=partition, tags={**tags, **own, "dagster/run_key": key})
        for key, partition, tags in _due(instance, live)
    ]


def live_unanswered(tenant: Tenant) -> list[Unanswered]:
    return [each for each in _unanswered(tenant) if datetime.now(UTC) - each[0] < LIVE]


def _due(instance: dg.DagsterInstance, unanswered: list[Unanswered]) -> Iterator[tuple[str, str, dict[str, str]]]:
    """The run key, partition key and tags of each run."""
    running = dg.RunsFilter(job_name=INVESTIGATION_JOB, statuses=IN_FLIGHT)
    busy = len(instance.get_run_ids(running)) if unanswered else 0
    for start, key, evidence in sorted(unanswered, reverse=True):
        if busy >= (MAX_AT_ONCE if datetime.now(UTC) - start < LIVE else 1):
            break
        last = _last_run(instance, key)
        if not last or _failed_warm(last) or _may_follow(last, evidence):
            busy += 1
            yield run_key(key, last), key, {"evidence": evidence, TRACEPARENT_TAG: _noticed(key)}


def _unanswered(tenant: Tenant) -> Iterator[Unanswered]:
    answered = {name: outcome.evidence for name, outcome in outcomes(tenant).items()}
    for entry in entries(tenant):
        if entry.evidence and entry.evidence != answered.get(entry.id):
            yield entry.start, incident_key(tenant.name, entry.id), entry.evidence


def _claim(tenant: Tenant) -> Path:
    return tenant.home.store.root / "dagster" / "running" / f"alerts-{tenant.name}.lock"


def _noticed(key: str) -> str:
    """Adds the sensor's span to the incident's trace, and returns it as a traceparent."""
    home = open_home()
    with tracing.span(home, "sensor new_evidence", {}, incident_trace.opening_of(home, *key.split(":"))):
        return tracing.traceparent()


def _last_run(instance: dg.DagsterInstance, key: str) -> dg.RunRecord | None:
    return last_run(instance, INVESTIGATION_JOB, {"dagster/partition": key})


def _failed_warm(last: dg.RunRecord | None) -> bool:
    return bool(last and last.dagster_run.is_failure and WARM_TAG in last.dagster_run.tags)


def _may_follow(last: dg.RunRecord, evidence: str) -> bool:
    """A run that failed on this very evidence has had its retries."""
    run, rested = last.dagster_run, time.time() - last.update_timestamp.timestamp() >= DEBOUNCE_SECONDS
    return run.is_finished and rested and run.tags.get("evidence") != evidence
