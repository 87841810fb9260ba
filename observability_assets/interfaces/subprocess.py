"""Work in a process of its own, which can be stopped, and whose failure the server outlives."""

import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar, cast

from resources.config.errors import InputError

Result = TypeVar("Result")
AT_ONCE = 4
_CHECK_SECONDS = 0.2
_PLACES = threading.BoundedSemaphore(AT_ONCE)


def in_subprocess(what: str, seconds: float, work: Callable[[], Result]) -> Result:
    if not _PLACES.acquire(timeout=seconds):
        raise InputError(f"the server is too busy for {what}; try again")
    try:
        with multiprocessing.get_context("spawn").Pool(1, _stop_on_signals) as pool:
            result, deadline = pool.apply_async(_quietly, (work,)), time.monotonic() + seconds
            while not result.ready() and time.monotonic() < deadline:
                # Python does not exit until this thread has.
                if not threading.main_thread().is_alive():
                    raise InputError(f"the server stopped before {what} had finished")
                result.wait(_CHECK_SECONDS)
            return cast(Result, result.get(0))
    except multiprocessing.TimeoutError:
        raise InputError(f"{what} was stopped after {seconds:g} seconds") from None
    finally:
        _PLACES.release()


def _quietly(work: Callable[[], Result]) -> Result:
    """A Dagster run sets its own handlers, and ends in KeyboardInterrupt if it is stopped."""
    try:
        return work()
    except KeyboardInterrupt:
        sys.exit(1)
    finally:
        _stop_on_signals()


def _stop_on_signals() -> None:
    """It is stopped with SIGTERM, which it would ignore if its parent does. Ctrl-C would make it print a traceback."""
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.SIG_DFL)
