"""Simulated time, for one process. It runs at its usual speed, and jumps over the waits."""

import os
import time
from contextlib import contextmanager
from unittest import mock

import time_machine


@contextmanager
def simulated(start):
    """Yields a function that jumps forward to a time."""
    replace = os.replace

    def stamped(source, target):
        # Staleness goes by when a manifest was written, and the kernel knows only the real time.
        os.utime(source, (now := time.time(), now))
        replace(source, target)

    with time_machine.travel(start) as traveller, mock.patch("os.replace", stamped):

        def jump(moment):
            traveller.move_to(max(moment.timestamp(), time.time()))

        yield jump
