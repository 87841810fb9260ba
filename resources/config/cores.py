import os

BULK_NICENESS = 10


def usable_cores() -> int:
    """Those that this process may run on, which can be fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def give_way() -> None:
    """For a process of bulk work, so that alerts, investigations and pages get a core when they need one."""
    os.nice(BULK_NICENESS)
