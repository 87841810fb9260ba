"""Whether work is getting done. It goes by results, so it notices a fault that leaves every process running."""

import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import dagster as dg

from resources.lake import inbox
from resources.lake.home import Home
from resources.lake.incident_files import entries, outcomes
from resources.lake.tenant import Tenant, open_lake

# How long work may wait, beyond the tenant's `refresh_seconds`.
LATE_SECONDS = 300
# How long a sensor may go without a tick that ends well, and a run that is at work without an event.
TICK_SECONDS = 180
EVENT_SECONDS = 900
FAILURES_IN_A_ROW = 3
LIVE = timedelta(hours=2)
UNANSWERED = "an incident has not been investigated"
_SENSORS = ("new_data", "new_evidence")
Status = dg.DagsterRunStatus


@dataclass(frozen=True)
class Progress:
    # Why nobody's work is getting done, if that is so.
    stalled: str = ""
    # What is wrong for each tenant whose work is late or failing.
    behind: dict[str, str] = field(default_factory=dict)


class ProgressWatch:
    """Work is timed from when it was first seen here, so what piled up during a stop is not late at once."""

    def __init__(self, instance: dg.DagsterInstance) -> None:
        self._instance, self._began = instance, time.time()
        self._first_seen: dict[str, dict[Hashable, float]] = {}

    def look(self, home: Home) -> Progress:
        failing, late = dict[str, str](), dict[str, str]()
        with open_lake(home) as lake:
            names = home.tenants()
            for name in names:
                try:
                    failing[name], late[name] = self._failing(name), self._late(lake.tenant_to_fill(name))
                except Exception as error:  # noqa: BLE001
                    # One tenant's damaged files say nothing of the others.
                    failing[name] = f"its files cannot be read ({error})"
        behind = {name: why for name in names if (why := failing[name] or late[name])}
        stalled = self._silent_sensor()
        if not stalled and names and len(behind) == len(names):
            # Investigations have a lane of their own, so no harvest excuses a late one.
            is_only_data = any(not failing[name] and late[name] != UNANSWERED for name in names)
            stalled = "" if is_only_data and self._is_harvesting() else "every tenant's work is late or failing"
        return Progress(stalled, behind)

    def _failing(self, tenant: str) -> str:
        """A run that was killed is tried again, so one failure is not enough."""
        finished = dg.RunsFilter(
            job_name="harvest",
            statuses=[Status.SUCCESS, Status.FAILURE],
            tags={"tenant": tenant},
            # Dagster keeps this time in whole seconds.
            created_after=datetime.fromtimestamp(self._began - 1, UTC),
        )
        runs = self._instance.get_runs(finished, limit=FAILURES_IN_A_ROW)
        # Facts that the shapes refuse cost only their own load.
        failures = [run for run in runs if run.is_failure and run.tags.get("dagster/max_retries") != "0"]
        return f"its harvests fail; see run {runs[0].run_id[:8]}" if len(failures) == FAILURES_IN_A_ROW else ""

    def _late(self, tenant: Tenant) -> str:
        now, known = time.time(), self._first_seen.get(tenant.name, {})
        waiting = self._waiting(tenant)
        self._first_seen[tenant.name] = seen = {work: known.get(work, now) for work in waiting}
        limit = tenant.settings.refresh_seconds + LATE_SECONDS
        return next((why for work, why in waiting.items() if now - seen[work] > limit), "")

    def _waiting(self, tenant: Tenant) -> dict[Hashable, str]:
        """Each piece of work, by something that changes or goes once it is done."""
        now, answered = datetime.now(UTC), outcomes(tenant)
        waiting: dict[Hashable, str] = {}
        for entry in entries(tenant):
            last = answered[entry.id].evidence if entry.id in answered else ""
            if entry.evidence not in ("", last) and now - entry.start < LIVE:
                waiting[entry.id, last] = UNANSWERED
        batches = (batch.path for batch in inbox.waiting(tenant) if batch.hour <= now)
        waiting |= dict.fromkeys(batches, "received data has not been collected")
        if tenant.settings.sources:
            polls = dg.RunsFilter(
                job_name="harvest", statuses=[Status.SUCCESS, Status.FAILURE], tags={"tenant": tenant.name}
            )
            waiting[tuple(self._instance.get_run_ids(polls, limit=1))] = "its sources have not been polled"
        return waiting

    def _silent_sensor(self) -> str:
        ticked = dict.fromkeys(_SENSORS, self._began)
        for state in (each for each in self._instance.all_instigator_state() if each.instigator_name in ticked):
            for tick in self._instance.get_ticks(state.instigator_origin_id, state.selector_id, limit=50):
                if tick.status.value in ("SUCCESS", "SKIPPED"):
                    ticked[state.instigator_name] = max(ticked[state.instigator_name], tick.timestamp)
        silent = [name for name, at in ticked.items() if time.time() - at > TICK_SECONDS]
        return f"the sensor {silent[0]} is off or failing" if silent else ""

    def _is_harvesting(self) -> bool:
        """Data that waits behind a backfill or a backlog is late, but work is getting done."""
        harvests = dg.RunsFilter(job_name="harvest", statuses=[Status.STARTED, Status.SUCCESS])
        for run in self._instance.get_runs(harvests, limit=20):
            latest = self._instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
            if latest and time.time() - latest[0].timestamp < (LATE_SECONDS if run.is_finished else EVENT_SECONDS):
                return True
        return False
