"""How many cores there are, and who gets them first: the web app, then what it starts, then bulk runs."""

import os

# Goes before a command. A web app that is short of time cannot even refuse a flood, which then piles up in it.
BEHIND_THE_WEB_APP = ("nice", "-n", "5")
BULK_NICENESS = 5


def usable_cores() -> int:
    """Those that this process may run on, which can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def give_way() -> None:
    """For a process of bulk work, so that investigations and arriving telemetry get a core when they need one."""
    os.nice(BULK_NICENESS)
