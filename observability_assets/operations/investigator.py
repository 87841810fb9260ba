"""Follows up alerts in a process that is warm, so that they wait for no sensor, queue or import.

It builds the alert's incident, and carries out the very run that the sensor `new_evidence` would ask for. Whatever it
misses or fails at, that sensor launches.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import dagster as dg

from observability_assets import on_demand
from observability_assets.definitions import defs
from observability_assets.operations import hand_over
from resources.config.errors import InputError
from resources.lake import inbox
from resources.lake.home import open_home
from resources.lake.tenant import open_lake
from resources.orchestration.instance import open_instance
from resources.orchestration.partitions import INVESTIGATION_JOB, incidents
from sensors import new_evidence

MAX_RUNS = 4
# It stops answering if a piece of work takes longer, and so is restarted.
HUNG_SECONDS = 900
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Investigator:
    """Each tenant's alerts and each run have a thread, so that nobody waits for another's storm or model."""

    def __init__(self, instance: dg.DagsterInstance) -> None:
        self._instance, self._job = instance, defs.resolve_job_def(INVESTIGATION_JOB)
        self._lock, self._places = threading.Lock(), threading.Semaphore(MAX_RUNS)
        # For each tenant, the traceparent of the first webhook that has not been followed up.
        self._alerted: dict[str, str] = {}
        self._followed: set[str] = set()
        self._began: dict[threading.Thread, float] = {}

    def accept(self, tenant: str, traceparent: str) -> bool:
        """Unless it has hung. With no tenant, that is all that is asked."""
        if any(time.monotonic() - began > HUNG_SECONDS for began in [*self._began.values()]):
            return False
        if tenant:
            self._on_alerts(tenant, traceparent)
        return True

    def _on_alerts(self, tenant: str, traceparent: str) -> None:
        with self._lock:
            self._alerted.setdefault(tenant, traceparent)
            if tenant not in self._followed:
                self._followed.add(tenant)
                self._in_thread(lambda: self._follow(tenant))

    def catch_up(self) -> None:
        """With the alerts that its last process took on, or that came while there was none."""
        with open_lake(open_home()) as lake:
            for tenant in map(lake.tenant_to_fill, lake.home.tenants()):
                with suppress(InputError, OSError, ValueError):
                    if inbox.waiting(tenant, table="alerts") or new_evidence.live_unanswered(tenant):
                        self._on_alerts(tenant.name, "")

    def _follow(self, name: str) -> None:
        with self._lock:
            heard = self._alerted.pop(name)
        try:
            with open_lake(open_home()) as lake, new_evidence.claimed(tenant := lake.tenant(name)):
                on_demand.received_alerts(tenant, heard)
                for request in new_evidence.warm_requests(self._instance, tenant):
                    if self._places.acquire(blocking=False):
                        self._launch(request)
        finally:
            with self._lock:
                if name in self._alerted:
                    self._in_thread(lambda: self._follow(name))
                else:
                    self._followed.remove(name)

    def _launch(self, request: dg.RunRequest) -> None:
        """Returns once the run is on record, where the sensor will see it."""
        run_id, key = str(uuid.uuid4()), str(request.partition_key)

        def run() -> None:
            try:
                with open_instance(open_home(), capture_output=False, batched=True) as instance:
                    instance.add_dynamic_partitions(str(incidents.name), [key])
                    self._job.execute_in_process(
                        _QUIET, instance, key, raise_on_error=False, run_id=run_id, tags=request.tags
                    )
            finally:
                self._places.release()

        thread = self._in_thread(run)
        while thread.is_alive() and not self._instance.has_run(run_id):
            thread.join(0.2)

    def _in_thread(self, work: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                work()
            except Exception:
                # The rows are safe, and the sensors do the same work.
                logging.getLogger(__name__).exception("an alert could not be followed up at once")
            finally:
                del self._began[thread]

        self._began[thread := threading.Thread(target=guarded, daemon=True)] = time.monotonic()
        thread.start()
        return thread


def start(address: Path) -> None:
    """In the background, for as long as the process lasts. A cluster's investigations are for its workers."""
    if not (home := open_home()).settings.cluster:
        investigator = Investigator(open_instance(home, capture_output=False))
        hand_over.listen(address, investigator.accept)
        investigator.catch_up()
