"""All of `bench replay`: its data, its rates from one worker up, and its projection."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

from observability_assets.bench import projection, replay
from observability_assets.bench.load import TABLES, Load, build_unrecorded, land, trial_lake
from resources.config.errors import InputError
from resources.lake.home import Home
from resources.lake.row_groups import RowGroup, row_groups
from resources.lake.tenant import Tenant

SIMULATED = Load(spans=1_000_000)
MAX_HOURS = 168
# The sides take turns, so that a noisy neighbour slows them alike.
ROUNDS = 4


def run(
    home: Home, tenant: Tenant | None, seconds: float, events_a_second: int, say: Callable[[str], None]
) -> dict[str, Any]:
    files = {table: tenant.files(table, tenant.hours()[-MAX_HOURS:]) if tenant else [] for table in TABLES}
    if tenant and not any(files.values()):
        raise InputError(f"{tenant.name} has no spans, logs or metrics; leave --tenant out to use simulated data")
    cores, result = os.cpu_count() or 1, dict[str, Any]()
    with trial_lake(home) as trial:
        simulated = trial.tenant_to_fill("simulated")
        for table in TABLES:
            say(f"Replaying {'' if files[table] else 'simulated '}{table}")
            groups = row_groups(files[table] or _simulate(simulated, table))
            replay.check(table, groups)
            counts = sorted({cores, *(2**power for power in range(cores.bit_length()))})
            rates = {workers: _rates(table, groups, workers, seconds) for workers in counts}
            by_workers = [{"workers": workers, **each} for workers, each in rates.items()]
            result[table] = {**rates[cores], "simulated": not files[table], "by_workers": by_workers}
        say("Projecting")
        if not tenant:
            projection.condense(simulated)
        projected = projection.project(events_a_second, result["spans"]["ours"], trial, tenant or simulated)
    return {**result, "cores": cores, "seconds": seconds, "projection": asdict(projected)}


def _simulate(tenant: Tenant, table: str) -> list[Path]:
    SIMULATED.write(tenant.db, table, path := tenant.home.path / f"{table}.csv")
    land(tenant, table, path)
    build_unrecorded(tenant, [table])
    return tenant.files(table, [SIMULATED.hour])


def _rates(table: str, groups: Sequence[RowGroup], workers: int, seconds: float) -> dict[str, int]:
    with ThreadPoolExecutor(workers) as threads:
        sides = replay.sides(table, threads, workers)
        rounds = [
            {name: replay.rate(side, groups, seconds / ROUNDS, seed) for name, side in sides.items()}
            for seed in range(ROUNDS + 1)
        ]
    # The first round warms up.
    return {name: round(fmean(each[name] for each in rounds[1:])) for name in sides}
