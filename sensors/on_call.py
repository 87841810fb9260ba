import hashlib
import json
import time
from collections.abc import Callable, Iterator

import dagster as dg

from resources.config.settings import TenantSettings
from resources.lake.home import open_home
from resources.lake.tenant import Tenant
from resources.orchestration.partitions import ON_CALL_JOB
from sensors.launching import last_run, run_key, sparing_others, tenants_of

# Before the same updates are tried again. The pause doubles each time.
FIRST_PAUSE_SECONDS = 15
MAX_PAUSE_SECONDS = 900
# Between ticks. They would be half of what an idle server does, so they are rare unless a tenant needs them.
QUICK_SECONDS, SLOW_SECONDS = 2, 60


def on_call(due: Callable[[Tenant], str]) -> dg.SensorDefinition:
    """`due` gives a hash of what Slack and PagerDuty have yet to be told, which is empty if there is nothing."""
    seconds = QUICK_SECONDS if any(map(_is_connected, open_home().settings.tenants.values())) else SLOW_SECONDS

    @dg.sensor(
        name="on_call",
        job_name=ON_CALL_JOB,
        minimum_interval_seconds=seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
        """Updates Slack and PagerDuty when an incident's answer or state has changed, however that came about."""
        # It only saves work: for each tenant, the state of its files when nothing was last due.
        settled: dict[str, str] = json.loads(context.cursor or "{}")
        for tenant in (each for each in tenants_of(context) if _is_connected(each.settings)):
            with sparing_others(context, tenant):
                if (stamp := _stamp(tenant)) and stamp == settled.get(tenant.name):
                    continue
                if not (updates := due(tenant)):
                    settled[tenant.name] = stamp
                    continue
                last = last_run(context.instance, ON_CALL_JOB, {"tenant": tenant.name})
                tries = _tries(last, updates)
                if not last or (last.dagster_run.is_finished and _has_rested(last, tries)):
                    tags = {"tenant": tenant.name, "updates": updates, "try": str(tries + 1)}
                    yield dg.RunRequest(run_key(f"{tenant.name} {updates}", last), partition_key=tenant.name, tags=tags)
        context.update_cursor(json.dumps(settled))

    return sensor


def _is_connected(settings: TenantSettings) -> bool:
    return bool(settings.slack or settings.pagerduty)


def _stamp(tenant: Tenant) -> str:
    """Empty if a write within the same tick of the clock could go unseen."""
    store, partitions = tenant.home.store, [tenant.undated, *map(tenant.incident, tenant.incident_ids())]
    now, times = store.now(), store.changed_at([each.manifest_path for each in partitions])
    state = times, tenant.settings.slack, tenant.settings.pagerduty, tenant.home_settings.web.url
    return hashlib.sha256(repr(state).encode()).hexdigest()[:24] if max(times) < now else ""


def _tries(last: dg.RunRecord | None, updates: str) -> int:
    tags = last.dagster_run.tags if last else {}
    return int(tags["try"]) if tags.get("updates") == updates else 0


def _has_rested(last: dg.RunRecord, tries: int) -> bool:
    pause = min(FIRST_PAUSE_SECONDS << (tries - 1), MAX_PAUSE_SECONDS) if tries else 0
    return not pause or time.time() - last.update_timestamp.timestamp() >= pause
