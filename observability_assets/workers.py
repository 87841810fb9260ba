"""Processes that share the hours of a command's run. A small hour's cost is mostly Python's, which uses one core."""

import math
import multiprocessing
import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path

from observability_assets.datasets.builder import Builder
from observability_assets.datasets.inputs import Run
from observability_assets.datasets.tasks import Outcome, Task, perform, performer
from observability_assets.registry import GRAPH
from resources.config.cores import usable_cores
from resources.config.worker import begin_worker
from resources.lake.database import connect
from resources.lake.home import open_home
from resources.lake.scratch import scratch_folder
from resources.lake.tenant import Tenant

# Each takes a few hundred megabytes, and one process reports for them all.
MAX_WORKERS = 4
# Hours differ in cost, so each process gets its share in several parts. Ctrl-C waits for a part.
PARTS_A_WORKER = 16
MAX_HOURS_A_PART = 12
# A worker has one core, and its tables are too small to stream.
_ENVIRONMENT = {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1", "POLARS_ENGINE_AFFINITY": "in-memory"}
# In a worker, these stay open until it ends.
_kept_open = ExitStack()


@dataclass(frozen=True)
class _Setup:
    """What a worker needs to know."""

    home: Path
    tenant: str
    spill: Path
    workers: int


@contextmanager
def sharing_hours(tenant: Tenant) -> Iterator[None]:
    """Within it, this process's runs hand the tenant's hours to a process for each core."""
    if (count := min(MAX_WORKERS, usable_cores())) < 2:
        yield
        return
    with scratch_folder(tenant.home) as spill:
        setup = _Setup(tenant.home.path, tenant.name, spill, count)
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), begin_worker)
        token = performer.set(partial(_shared, pool, setup))
        try:
            _start(pool, setup)
            yield
        finally:
            performer.reset(token)
            pool.shutdown(cancel_futures=True)


def _start(pool: ProcessPoolExecutor, setup: _Setup) -> None:
    """Now, so that they import while this process does. They inherit a mask that keeps Ctrl-C for this one."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    added = {name: value for name, value in _ENVIRONMENT.items() if name not in os.environ}
    os.environ.update(added)
    try:
        for _ in range(setup.workers):
            pool.submit(_perform, setup, Run(), [])
    finally:
        for name in added:
            del os.environ[name]
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _shared(pool: ProcessPoolExecutor, setup: _Setup, builder: Builder, tasks: Sequence[Task]) -> Iterator[Outcome]:
    size = min(MAX_HOURS_A_PART, math.ceil(len(tasks) / setup.workers / PARTS_A_WORKER))
    parts = [tasks[first : first + size] for first in range(0, len(tasks), size)]
    run = Run(builder.run.id, builder.run.now, dict(builder.run.flags), rebuild=builder.run.rebuild)
    return chain.from_iterable(pool.map(partial(_perform, setup, run), parts))


def _perform(setup: _Setup, run: Run, tasks: Sequence[Task]) -> list[Outcome]:
    # Building an hour builds nothing else, so there is nothing more to report.
    return list(perform(Builder(GRAPH, _opened(setup), lambda builder, result: None, run), tasks))


@cache
def _opened(setup: _Setup) -> Tenant:
    home = open_home(setup.home)
    memory_mb = home.settings.memory_limit_mb // setup.workers
    db = _kept_open.enter_context(connect(setup.spill / str(os.getpid()), memory_mb))
    db.run("SET threads = 1")
    return Tenant(setup.tenant, home, db)
