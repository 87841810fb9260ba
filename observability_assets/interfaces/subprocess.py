"""Work in a process of its own, which can be stopped, and whose failure the server outlives."""

import multiprocessing
import signal
import threading
from collections.abc import Callable
from typing import TypeVar

from resources.config.errors import InputError

Result = TypeVar("Result")
AT_ONCE = 4
_PLACES = threading.BoundedSemaphore(AT_ONCE)


def in_subprocess(what: str, seconds: float, work: Callable[[], Result]) -> Result:
    if not _PLACES.acquire(timeout=seconds):
        raise InputError(f"the server is too busy for {what}; try again")
    try:
        # It is stopped with SIGTERM, which it would ignore if this process does.
        with multiprocessing.get_context("spawn").Pool(1, signal.signal, (signal.SIGTERM, signal.SIG_DFL)) as pool:
            return pool.apply_async(work).get(seconds)
    except multiprocessing.TimeoutError:
        raise InputError(f"{what} was stopped after {seconds:g} seconds") from None
    finally:
        _PLACES.release()
