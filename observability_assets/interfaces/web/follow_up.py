"""What happens after a delivery is acknowledged, on one thread."""

import logging
import threading
from datetime import UTC, datetime, timedelta

from observability_assets import on_demand
from observability_assets.operations.service import Service
from resources.config.clock import Window
from resources.lake.home import Home, open_home
from resources.lake.tenant import open_lake
from resources.telemetry import tracing

IDLE_SECONDS = 30
# A sender that has been silent for longer may have stopped. Alertmanager repeats a watchdog every four hours unless it
# is told otherwise, and people may change nothing for a weekend.
MAX_SILENCE = {"alerts": timedelta(hours=5), "changes": timedelta(days=3)}


class FollowUp:
    def __init__(self, home: Home, service: Service | None = None) -> None:
        self._service = service
        self._path, self._woken, self._stopped = home.path, threading.Event(), False
        # For each tenant, the traceparent of the first webhook that has not been followed up.
        self._alerted: dict[str, str] = {}
        # When each sender was last heard from.
        self._heard: dict[tuple[str, str], datetime] = {}

    def on_rows(self, tenant: str, table: str) -> None:
        if table in MAX_SILENCE:
            self._heard[tenant, table] = datetime.now(UTC)
            if table == "alerts":
                self._alerted.setdefault(tenant, tracing.traceparent())
            self._woken.set()

    def stop(self) -> None:
        self._stopped = True
        self._woken.set()

    def run(self) -> None:
        while not self._stopped:
            self._woken.wait(IDLE_SECONDS)
            self._woken.clear()
            try:
                self.catch_up()
            except Exception:
                # The rows are safe, and the next harvest does the same work.
                logging.getLogger(__name__).exception("received alerts could not be registered yet")

    def catch_up(self) -> None:
        if not self._heard:
            return
        with open_lake(open_home(self._path)) as lake:
            known = lake.home.tenants()
            for (name, table), last in list(self._heard.items()):
                # A tenant that has been deleted since must not hold up the others.
                if name not in known:
                    continue
                until = min(datetime.now(UTC), last + MAX_SILENCE[table])
                lake.tenant(name).watch(table, Window(last, until + timedelta.resolution))
            while self._alerted:
                name, heard = self._alerted.popitem()
                if not (self._service and self._service.hand_over(name, heard)):
                    on_demand.received_alerts(lake.tenant(name), heard)
