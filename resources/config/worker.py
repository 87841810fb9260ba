"""How a worker process begins. This imports almost nothing, so that it comes before the slow imports."""

import gc
import multiprocessing
import os
import threading


def begin_worker() -> None:
    # Imports make a great many objects, which the collector would search again and again.
    gc.set_threshold(100_000)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """One that was killed leaves its workers waiting for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
