"""Lists each kind and follows its changes, one thread for each."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from queue import SimpleQueue
from typing import Any

from resources.config.clock import HOUR, floor, iso
from resources.config.errors import InputError
from resources.config.source_settings import Kubernetes
from resources.sources.kubernetes.api import Api, Expired, Refused, Resource, scopes_of
from resources.sources.kubernetes.rows import Row, Seen, mark, rows_of
from resources.sources.kubernetes.scrubbing import Scrubber

# A watch is opened anew this often, which bounds how long a dead connection or a stop goes unnoticed.
WATCH_SECONDS = 60
RETRY_SECONDS = (1, 2, 5, 10)
REFUSED_SECONDS = 60
LISTS_AT_ONCE = 4


@dataclass(frozen=True)
class Update:
    time: datetime
    resource: Resource
    namespace: str
    seen: Seen
    items: Sequence[Any] = ()
    note: str = ""


def rows_from(updates: Sequence[Update], cluster: str) -> Iterator[Row]:
    objects = iter(rows_of(enumerate((item for each in updates for item in each.items), 1), Scrubber()))
    for update in updates:
        rows = [next(objects) for _ in update.items]
        if update.seen is Seen.DELETED:
            rows = [{**row, "seen": Seen.DELETED.value} for row in rows]
        elif update.seen is not Seen.PRESENT:
            rows.append(mark(update.seen, update.resource.kind, update.namespace, update.note))
        yield from ({**row, "time": iso(update.time), "cluster": cluster} for row in rows)


def snapshot(api: Api, source: Kubernetes) -> list[Update]:
    """Everything that may be read, once."""

    def listed(scope: tuple[Resource, str]) -> Update:
        try:
            return Update(now, *scope, Seen.LISTED, api.list(*scope)[0])
        except Refused as error:
            return Update(now, *scope, Seen.UNREADABLE, note=str(error))

    now, (first, *others) = datetime.now(UTC), scopes_of(source)
    # A cluster that cannot be reached says so after one wait.
    updates = [listed(first)]
    with ThreadPoolExecutor(LISTS_AT_ONCE) as threads:
        return [*updates, *threads.map(listed, others)]


class Watch:
    def __init__(self, source: Kubernetes) -> None:
        self._api, self._stopped, self._updates = Api(source), threading.Event(), SimpleQueue[Update]()
        # The kinds whose last request failed, other than by a refusal.
        self._behind = set(scopes_of(source))
        for scope in list(self._behind):
            threading.Thread(target=self._follow, args=scope, daemon=True).start()

    @property
    def is_up_to_date(self) -> bool:
        return not self._behind

    def take(self) -> list[Update]:
        return [self._updates.get() for _ in range(self._updates.qsize())]

    def stop(self) -> None:
        self._stopped.set()

    def _follow(self, resource: Resource, namespace: str) -> None:
        def report(seen: Seen, items: Sequence[Any] = (), note: str = "") -> datetime:
            self._updates.put(Update(now := datetime.now(UTC), resource, namespace, seen, items, note))
            return floor(now, HOUR)

        version, hour, failures, told = "", None, 0, None
        while not self._stopped.is_set():
            try:
                # Each hour begins with a whole list, so that it can be read without the hours before.
                if not version or hour != floor(datetime.now(UTC), HOUR):
                    items, version = self._api.list(resource, namespace)
                    hour, told = report(Seen.LISTED, items), None
                for change, item in self._api.watch(resource, namespace, version, WATCH_SECONDS):
                    version, failures = item["metadata"]["resourceVersion"], 0
                    self._behind.discard((resource, namespace))
                    if change not in ("OPEN", "BOOKMARK"):
                        report(Seen.DELETED if change == "DELETED" else Seen.PRESENT, [item])
                    elif told:
                        report(Seen.WATCHED)
                        told = None
                # A server that is shutting down ends each watch at once.
                self._stopped.wait(0.2)
            except Expired:
                version = ""
                self._stopped.wait(RETRY_SECONDS[0])
            except InputError as error:
                # A server that has just started refuses everything until it has read its roles.
                is_final = isinstance(error, Refused) and (not hour or failures >= len(RETRY_SECONDS))
                (self._behind.discard if is_final else self._behind.add)((resource, namespace))
                if told != (str(error), floor(datetime.now(UTC), HOUR)):
                    told = str(error), report(Seen.UNREADABLE, note=str(error))
                self._stopped.wait(
                    REFUSED_SECONDS if is_final else RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)]
                )
                failures += 1
