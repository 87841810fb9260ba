"""Follows each tenant's Kubernetes sources while `ontoscope up` runs, and delivers what changes to the inbox."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from observability_assets.lake.deliveries import deliver
from resources.config.clock import MINUTE, floor, iso
from resources.config.errors import InputError
from resources.config.source_settings import Kubernetes
from resources.lake.home import Home, open_home
from resources.lake.tenant import Tenant, open_lake
from resources.sources.kubernetes.rows import TABLE, Row, Seen, mark
from resources.sources.reading import Reading, ReadOptions
from resources.sources.records import chunk_of

if TYPE_CHECKING:
    from resources.sources.kubernetes.watching import Update

DELIVERY_SECONDS = 2
SETTINGS_SECONDS = 5
RETRY_SECONDS = 30
Key = tuple[str, str, str]


@contextmanager
def watching_clusters(home: Home) -> Iterator[None]:
    stopped = threading.Event()
    (thread := threading.Thread(target=_supervise, args=(home, stopped))).start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _supervise(home: Home, stopped: threading.Event) -> None:
    """A source starts and stops with its settings."""
    running: dict[Key, tuple[threading.Thread, threading.Event]] = {}
    while True:
        # While the settings file is broken, the sources go on as they were.
        with suppress(InputError):
            home = open_home(home.path)
        wanted = {} if stopped.is_set() else _sources(home)
        ended = [running.pop(key) for key in running.keys() - wanted.keys()]
        for _, stop in ended:
            stop.set()
        for thread, _ in ended:
            thread.join(2 * DELIVERY_SECONDS)
        if stopped.is_set() and not running:
            return
        for key in wanted.keys() - running.keys():
            arguments = home, *key[:2], wanted[key], (stop := threading.Event())
            running[key] = threading.Thread(target=_follow, args=arguments, daemon=True), stop
            running[key][0].start()
        stopped.wait(SETTINGS_SECONDS)


def _sources(home: Home) -> dict[Key, Kubernetes]:
    return {
        (tenant, name, source.model_dump_json()): source
        for tenant, settings in home.settings.tenants.items()
        for name, source in settings.sources.items()
        if isinstance(source, Kubernetes)
    }


def _follow(home: Home, tenant_name: str, name: str, source: Kubernetes, stopped: threading.Event) -> None:
    while not stopped.is_set():
        # Where several servers share a lake, one watches and the others wait to take over.
        with open_lake(home) as lake, home.store.locked(home.store.root / f".watch-{tenant_name}-{name}"):
            tenant = lake.tenant_to_fill(tenant_name)
            try:
                _deliver_changes(tenant, name, source, stopped)
            except Exception as error:  # noqa: BLE001
                # The next try begins with a whole list, so nothing that lasts is lost.
                tenant.journal.failure(f"watching {name} failed", error)
                with suppress(InputError, OSError):
                    _deliver(tenant, name, [_now(mark(Seen.UNREADABLE, "", note=str(error)), source)])
        stopped.wait(RETRY_SECONDS)


def _deliver_changes(tenant: Tenant, name: str, source: Kubernetes, stopped: threading.Event) -> None:
    # The client takes a second to import.
    from resources.sources.kubernetes.watching import Watch, rows_from

    watch, reported = Watch(source), None
    try:
        while not stopped.wait(DELIVERY_SECONDS):
            minute = floor(datetime.now(UTC), MINUTE)
            # Only a row says that a quiet cluster is still as it was.
            beat = [_now(mark(Seen.WATCHED, ""), source)] if minute != reported and watch.is_up_to_date else []
            updates: Sequence[Update] = watch.take()
            if rows := [*rows_from(updates, source.cluster), *beat]:
                _deliver(tenant, name, rows)
            reported = minute if beat else reported
    finally:
        watch.stop()


def _now(row: Row, source: Kubernetes) -> Row:
    return {**row, "time": iso(datetime.now(UTC)), "cluster": source.cluster}


def _deliver(tenant: Tenant, name: str, rows: Sequence[Row]) -> None:
    reading = Reading(
        tenant.folder, TABLE, chunk_of(rows), content=f"{name} {datetime.now(UTC)}", label=f"the cluster {name}"
    )
    deliver(tenant, name, reading, ReadOptions(settings=tenant.settings))
