"""Keeps processes running: it restarts one that dies or hangs, says so, and leaves none behind."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
POLL_SECONDS = 0.5
PROBE_SECONDS = 10
# How long a part may go without answering: before it counts as failing, before it is killed, and when it is new.
SILENT_SECONDS = 25
HUNG_SECONDS = 60
START_SECONDS = 300
# The pause before a restart doubles, up to the longest, until the part has stayed up for a while.
MAX_PAUSE_SECONDS = 30
STABLE_SECONDS = 60
SHUTDOWN_SECONDS = 8
MAX_LOG_BYTES = 10 << 20
# Its input closes however this process ends, even by kill -9, and then it kills its whole process group.
_GUARD = ["sh", "-c", "trap '' INT TERM HUP; read _; kill -s KILL 0"]


@dataclass(frozen=True)
class Part:
    # As /health has it.
    name: str
    title: str
    command: Sequence[str]
    # Given the time at which its process began.
    answers: Callable[[float], bool]
    # Called before each start, to put right what its last process left undone.
    prepare: Callable[[], None] = lambda: None


class Supervisor:
    """The parts and all that they start share one process group, so a run outlives the part that launched it."""

    def __init__(
        self, parts: Sequence[Part], log: Path, environment: Mapping[str, str], say: Callable[[str], None]
    ) -> None:
        self._parts, self._log, self._environment, self._say = parts, log, {**os.environ, **environment}, say
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        # When each part's present process last answered.
        self._answered: dict[str, float] = {}
        self._replacing: set[str] = set()
        self._guard: subprocess.Popen[bytes] | None = None
        self._group, self._lock, self._stopped = 0, threading.Lock(), threading.Event()

    def states(self) -> dict[str, bool]:
        """Whether each part is up and answering."""
        since = time.monotonic() - SILENT_SECONDS
        return {part.name: self._answered.get(part.name, since) > since for part in self._parts}

    def replace(self, name: str) -> None:
        """A restart that is no fault, and is not reported."""
        self._replacing.add(name)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self._log.touch()
        try:
            for part in self._parts:
                threading.Thread(target=self._keep, args=(part,), daemon=True).start()
            yield
        finally:
            self._stop()

    def look_after_itself(self) -> None:
        """To be called every few seconds."""
        with self._lock:
            self._guarded_group()
        with contextlib.suppress(OSError):
            if self._log.stat().st_size > MAX_LOG_BYTES:
                # The parts append, so they go on at the start of the emptied file.
                shutil.copyfile(self._log, f"{self._log}.1")
                os.truncate(self._log, 0)

    def _keep(self, part: Part) -> None:
        pause, is_restart = 0.0, False
        while not self._stopped.wait(pause):
            began = time.monotonic()
            try:
                part.prepare()
                fault = self._watch(part, process, is_restart) if (process := self._start(part)) else ""
            except Exception as error:  # noqa: BLE001
                # Such as a full disk. Whatever it is, giving up would be worse.
                fault = f"could not be started ({error})"
            if is_restart := bool(fault):
                self._answered.pop(part.name, None)
            is_stable = not fault or time.monotonic() - began > STABLE_SECONDS
            pause = 0 if is_stable else min(2 * pause or POLL_SECONDS, MAX_PAUSE_SECONDS)
            if fault and not self._stopped.is_set():
                self._report(f"{part.title} {fault}. Restarting it; see {self._log}")

    def _start(self, part: Part) -> subprocess.Popen[bytes] | None:
        with self._lock, self._log.open("ab") as log:
            if self._stopped.is_set():
                return None
            self._replacing.discard(part.name)
            self._processes[part.name] = self._spawn(part.command, subprocess.DEVNULL, log, self._guarded_group())
            return self._processes[part.name]

    def _watch(self, part: Part, process: subprocess.Popen[bytes], is_restart: bool) -> str:
        """Until it ends. Returns what went wrong, if anything did."""
        began, deadline, next_probe = time.time(), time.monotonic() + START_SECONDS, 0.0
        while process.poll() is None:
            if part.name in self._replacing or time.monotonic() > deadline:
                process.kill()
                process.wait()
                return "" if part.name in self._replacing else "stopped answering"
            if time.monotonic() > next_probe and not _is_frozen(process) and part.answers(began):
                if is_restart and part.name not in self._answered:
                    self._report(f"{part.title} is running again.")
                self._answered[part.name] = now = time.monotonic()
                deadline, next_probe = now + HUNG_SECONDS, now + PROBE_SECONDS
            if self._stopped.wait(POLL_SECONDS):
                return ""
        code = process.returncode
        return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"

    def _guarded_group(self) -> int:
        if self._guard and self._guard.poll() is None:
            return self._group
        if self._guard:
            self._report("The guard process was killed. Restarting it.")
        try:
            self._guard = self._spawn(_GUARD, subprocess.PIPE, subprocess.DEVNULL, self._group)
        except PermissionError:
            # Nothing is left of the group.
            self._guard, self._group = self._spawn(_GUARD, subprocess.PIPE, subprocess.DEVNULL, 0), 0
        self._group = self._group or self._guard.pid
        return self._group

    def _spawn(self, command: Sequence[str], stdin: int, log: IO[bytes] | int, group: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            cwd=self._log.parent,
            env=self._environment,
            stdin=stdin,
            stdout=log,
            stderr=log,
            process_group=group,
        )

    def _stop(self) -> None:
        """The first part stops before the rest. Whatever has not stopped in time is killed."""
        with self._lock:
            self._stopped.set()
            self._guarded_group()
        assert self._guard
        with self._guard:
            if first := self._processes.get(self._parts[0].name):
                first.terminate()
                _wait_until(lambda: first.poll() is not None)
            os.killpg(self._group, signal.SIGTERM)
            _wait_until(lambda: all(each.poll() is not None for each in self._processes.values()))
        for process in self._processes.values():
            process.kill()
            process.wait()

    def _report(self, text: str) -> None:
        line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {text}"
        with contextlib.suppress(OSError), self._log.open("a") as log:
            print(line, file=log)
        with contextlib.suppress(OSError):
            self._say(line)


def _is_frozen(process: subprocess.Popen[bytes]) -> bool:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED
    return False


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
