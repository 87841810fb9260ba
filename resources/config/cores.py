"""How many cores there are, and who gets them first."""

import os

# A step down in priority. The web app and the investigator take none, writers and runs one, and bulk runs two.
NICENESS = 5


def usable_cores() -> int:
    """Those that this process may run on, which can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def give_way() -> None:
    """Takes a step down, with the threads and processes that are started from here on."""
    os.nice(NICENESS)
