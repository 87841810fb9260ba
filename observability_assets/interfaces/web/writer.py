"""A process that stores OTLP requests. In a thread, a flood would keep alerts and pages waiting for the interpreter."""

import os
import pickle
import selectors
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

import psutil

from observability_assets.interfaces.web.warm_lakes import WarmLakes
from observability_assets.lake.exports import Exports, Outcome
from resources.config.cores import give_way
from resources.config.errors import InputError
from resources.lake.home import Home, latest_home

MAX_MEMORY = 2 << 30
_MEMORY_CHECK_SECONDS = 0.1
# There is a writer for each core.
_ONE_THREAD = {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Kind:
    """Requests that can be stored together."""

    tenant: str
    table: str
    is_json: bool


class WriterLost(Exception):
    pass


class WriterTooLarge(WriterLost):
    pass


class Writer:
    """The process ends when its socket closes, so it does not outlive a server that is killed."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Returns when it is ready."""
        with self._watched():
            ours, theirs = socket.socketpair()
            with ours, theirs:
                command = [sys.executable, "-P", "-c", f"import {__name__} as it; it.main()", str(self._home)]
                # In a group of its own, Ctrl-C does not reach it.
                self._process = subprocess.Popen(
                    command,
                    stdin=theirs.fileno(),
                    env=os.environ | _ONE_THREAD,
                    process_group=0,
                )
                self._channel = cast(BinaryIO, ours.makefile("rwb"))
                self._descriptor = ours.fileno()
            pickle.load(self._channel)

    def store(self, kind: Kind, bodies: Sequence[bytes]) -> list[Outcome]:
        if not self._process:
            self.start()
        with self._watched():
            _send(self._channel, (kind, bodies))
            self._await_answer()
            return cast(list[Outcome], pickle.load(self._channel))

    def _await_answer(self) -> None:
        """A small request can hold millions of empty records, or a large resource that each row repeats."""
        assert self._process
        with selectors.PollSelector() as answer:
            answer.register(self._descriptor, selectors.EVENT_READ)
            while not answer.select(_MEMORY_CHECK_SECONDS):
                if psutil.Process(self._process.pid).memory_info().rss > MAX_MEMORY:
                    self._process.kill()
                    self.stop()
                    raise WriterTooLarge

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, pickle.UnpicklingError, psutil.Error) as error:
            self.stop()
            raise WriterLost from error

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError):
                self._channel.close()
            process.wait()


def _send(channel: BinaryIO, message: object) -> None:
    pickle.dump(message, channel)
    channel.flush()


def main() -> None:
    # A service manager signals every process, and the server still needs this one to finish what it has let in.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # A web app that is short of time cannot even refuse a flood, which then piles up in it.
    give_way()
    path, channel = Path(sys.argv[1]), cast(BinaryIO, socket.socket(fileno=0).makefile("rwb"))
    home = latest_home(path)
    with closing(WarmLakes()) as lakes, suppress(EOFError, ConnectionError, pickle.UnpicklingError):
        _send(channel, None)
        while True:
            kind, bodies = pickle.load(channel)
            # The server has just read the settings. If they have been broken since, the last good ones will do.
            with suppress(InputError):
                home = latest_home(path)
            outcomes = _store(lakes, home, kind, bodies)
            _send(channel, outcomes)
            if any(isinstance(each, OSError) for each in outcomes):
                lakes.close()


def _store(lakes: WarmLakes, home: Home, kind: Kind, bodies: Sequence[bytes]) -> list[Outcome]:
    try:
        with lakes.lend(home) as lake:
            return Exports(lake.tenant_to_fill(kind.tenant), kind.table, kind.is_json).store(bodies)
    except OSError as error:
        return [error] * len(bodies)
