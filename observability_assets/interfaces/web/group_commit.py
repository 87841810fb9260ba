"""Requests that arrive while the writers are busy are stored together, and tenants take turns."""

import asyncio
import logging
import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from observability_assets.interfaces.web.writer import Kind, Writer, WriterLost, WriterTooLarge
from observability_assets.lake.exports import Outcome
from resources.config.cores import usable_cores
from resources.config.errors import InputError

# The one process that reads the requests cannot feed more.
MAX_WRITERS = 4
# Another tenant waits for at most one group.
GROUP_BYTES = 6 << 20
# With less than this waiting, a second writer would only pay a group's fixed cost twice.
BACKLOG_BYTES = 1 << 20
# A writer with nothing to do for this long gives its memory back.
IDLE_SECONDS = 300
# A writer that is stuck on its storage must not keep the server from stopping.
CLOSE_SECONDS = 5


@dataclass(frozen=True, eq=False)
class _Request:
    body: bytes
    outcome: Future[Outcome] = field(default_factory=Future)


class GroupCommit:
    def __init__(self, home: Path) -> None:
        self._home, self._changed, self._is_closed = home, threading.Condition(), False
        self._waiting: dict[Kind, deque[_Request]] = {}
        self._under_way: list[Kind] = []
        self._last_turn: dict[str, float] = {}
        # Of the writers that have a process, those that are starting or have nothing to do.
        self._available = 0
        writers = min(usable_cores(), MAX_WRITERS)
        self._threads = [threading.Thread(target=self._run, daemon=True) for _ in range(writers)]
        for thread in self._threads:
            thread.start()

    async def store(self, kind: Kind, body: bytes) -> Outcome:
        request = _Request(body)
        with self._changed:
            self._waiting.setdefault(kind, deque()).append(request)
            self._changed.notify_all()
        try:
            return await asyncio.wrap_future(request.outcome)
        finally:
            # Its sender has given up, and it no longer counts against a budget.
            if request.outcome.cancelled():
                with self._changed, suppress(KeyError, ValueError):
                    self._waiting[kind].remove(request)

    def close(self) -> None:
        """Call it when nobody is waiting for an answer."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join(CLOSE_SECONDS)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closed or (not self._available and self._next()))
                if self._is_closed:
                    return
                self._available += 1
            writer = Writer(self._home)
            # It takes no request until it is ready, since another writer may be free sooner.
            with suppress(WriterLost):
                writer.start()
            while self._store_a_group(writer):
                pass
            writer.stop()

    def _store_a_group(self, writer: Writer) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed or self._next(), IDLE_SECONDS)
            self._available -= 1
            self._changed.notify_all()
            if self._is_closed or not (kind := self._next()):
                return False
            group = self._take(kind)
        try:
            outcomes = _stored(writer, kind, [request.body for request in group]) if group else []
        # If this thread died, its senders would wait for ever.
        except Exception as error:
            logging.getLogger(__name__).exception("received telemetry could not be stored")
            writer.stop()
            outcomes = [OSError(error)] * len(group)
        with self._changed:
            self._under_way.remove(kind)
            self._available += 1
            self._changed.notify_all()
        for request, outcome in zip(group, outcomes, strict=True):
            request.outcome.set_result(outcome)
        return True

    def _next(self) -> Kind | None:
        due = (
            kind
            for kind, requests in self._waiting.items()
            if kind not in self._under_way or sum(len(each.body) for each in requests) >= BACKLOG_BYTES
        )
        return min(due, key=lambda kind: self._last_turn.get(kind.tenant, 0), default=None)

    def _take(self, kind: Kind) -> list[_Request]:
        requests, group, size = self._waiting.pop(kind), [], 0
        while requests and size < GROUP_BYTES:
            if (request := requests.popleft()).outcome.set_running_or_notify_cancel():
                group.append(request)
                size += len(request.body)
        # It goes behind the tenant's other kinds.
        if requests:
            self._waiting[kind] = requests
        self._under_way.append(kind)
        self._last_turn[kind.tenant] = time.monotonic()
        return group


def _stored(writer: Writer, kind: Kind, bodies: list[bytes]) -> list[Outcome]:
    """One request may be what killed the writer, so each is then tried alone."""
    with suppress(WriterLost):
        return writer.store(kind, bodies)
    logging.getLogger(__name__).warning("A process that stores telemetry stopped. Starting another.")
    outcomes: list[Outcome] = []
    for body in bodies:
        try:
            outcomes += writer.store(kind, [body])
        except WriterTooLarge:
            outcomes.append(InputError("the request takes too much memory to store; send less at a time"))
        except WriterLost:
            if outcomes and isinstance(outcomes[-1], OSError):
                break
            outcomes.append(OSError("the writer stopped"))
    # Two in a row show that the fault is not in a request.
    return outcomes + [OSError("the writer stopped")] * (len(bodies) - len(outcomes))
