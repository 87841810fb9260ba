import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import dagster as dg

from resources.lake.home import open_home
from resources.lake.incident_files import entries, outcomes
from resources.orchestration.partitions import INVESTIGATION_JOB, incident_key, incidents
from resources.orchestration.trace_resource import TRACEPARENT_TAG
from resources.telemetry import incident_trace, tracing
from sensors.launching import IN_FLIGHT, RETRIED, last_run, run_key, tenants_of

# The least time between two investigations of one incident.
DEBOUNCE_SECONDS = 60
# An incident that began longer ago is history, and waits until no other is being investigated.
LIVE = timedelta(hours=2)
MAX_AT_ONCE = 8


@dg.sensor(job_name=INVESTIGATION_JOB, minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING)
def new_evidence(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    """Gives each new incident its partition and its investigation, and investigates again when evidence is added."""
    busy = len(context.instance.get_run_ids(dg.RunsFilter(job_name=INVESTIGATION_JOB, statuses=IN_FLIGHT)))
    requests: list[dg.RunRequest] = []
    for start, key, evidence in sorted(_unanswered(context), reverse=True):
        if busy + len(requests) >= (MAX_AT_ONCE if datetime.now(UTC) - start < LIVE else 1):
            break
        last = last_run(context, INVESTIGATION_JOB, {"dagster/partition": key})
        if not last or _may_follow(last, evidence):
            tags = {"evidence": evidence, TRACEPARENT_TAG: _noticed(key), **RETRIED}
            requests.append(dg.RunRequest(run_key(key, last), partition_key=key, tags=tags))
    keys = [str(request.partition_key) for request in requests]
    return dg.SensorResult(requests, dynamic_partitions_requests=[incidents.build_add_request(keys)] if keys else [])


def _unanswered(context: dg.SensorEvaluationContext) -> Iterator[tuple[datetime, str, str]]:
    for tenant in tenants_of(context):
        answered = {name: outcome.evidence for name, outcome in outcomes(tenant).items()}
        for entry in entries(tenant):
            if entry.evidence and entry.evidence != answered.get(entry.id):
                yield entry.start, incident_key(tenant.name, entry.id), entry.evidence


def _noticed(key: str) -> str:
    """Adds the sensor's span to the incident's trace, and returns it as a traceparent."""
    home = open_home()
    with tracing.span(home, "sensor new_evidence", {}, incident_trace.opening_of(home, *key.split(":"))):
        return tracing.traceparent()


def _may_follow(last: dg.RunRecord, evidence: str) -> bool:
    """A run that failed on this very evidence has had its retries."""
    run, rested = last.dagster_run, time.time() - last.update_timestamp.timestamp() >= DEBOUNCE_SECONDS
    return run.is_finished and rested and run.tags.get("evidence") != evidence
