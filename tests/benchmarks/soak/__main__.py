"""Many tenants for many simulated days: whether memory, disk, pages and answers stay as they were."""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil

from resources.config.clock import floor
from resources.lake.home import open_home
from tests.benchmarks.soak import clock
from tests.benchmarks.soak.process import DAY, PRUNE, serve

PARTS = ("hours", "dagster", "other")


@contextmanager
def server(numbers, start):
    ours, theirs = multiprocessing.Pipe()
    (process := multiprocessing.get_context("spawn").Process(target=serve, args=(numbers, start, theirs))).start()
    theirs.close()
    try:
        yield ours
    finally:
        with suppress(OSError):
            ours.send(None)
        process.join()


def disk(home):
    sizes = Counter()
    for folder, _, names in os.walk(home):
        part = next((each for each in PARTS if each in Path(folder).relative_to(home).parts), PARTS[-1])
        for name in names:
            # A write-ahead log comes and goes.
            with suppress(FileNotFoundError):
                sizes[part] += Path(folder, name).stat().st_size / 1e6
    return {f"{part} MB": sizes[part] for part in PARTS}


def figures(teams, home):
    processes, (full, *light) = psutil.Process().children(recursive=True), teams
    row = {
        "memory MB": sum(each.memory_info().rss for each in processes) / 1e6,
        "descriptors": sum(each.num_fds() for each in processes),
        **disk(home),
    }
    for what in ("pages", "answer", "harvests"):
        spent = [team[what] for team in light if what in team]
        row |= {f"full {what}": 1000 * full[what], f"light {what}": 1000 * statistics.median(spent) if spent else None}
    return row | {"faults": sum("answer" in team for team in teams), "found": sum(team["is_right"] for team in teams)}


def show(row):
    cells = {name: "-" if value is None else f"{value:,.{int('MB' in name)}f}" for name, value in row.items()}
    print(*(cell.rjust(len(name)) for name, cell in cells.items()), sep="  ", flush=True)


def soak(home, days, tenants, retention_days):
    sections = "".join(f"[tenants.shop-{number}]\nretention_days = {retention_days}\n" for number in range(tenants))
    (home / "ontoscope.toml").write_text(f'[memory]\nembedding_model = ""\n{sections}')
    with clock.simulated(start := floor(datetime.now(UTC), DAY) - (days + 1) * DAY):
        open_home()
    with ExitStack() as stack:
        # The full tenant is about as much work as 19 others.
        servers = [stack.enter_context(server(share, start)) for share in (range(1), range(1, tenants)) if share]
        for day in range(days):
            for each in servers:
                each.send(day)
            teams = [team for each in servers for team in each.recv()]
            servers[0].send(PRUNE)
            servers[0].recv()
            row = {"day": day + 1, **figures(teams, home)}
            if not day:
                print("Times are milliseconds of CPU.", "  ".join(row), sep="\n")
            show(row)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=2)
    parser.add_argument("--tenants", type=int, default=4)
    parser.add_argument("--retention-days", type=int, default=7)
    parser.add_argument("--home", type=Path, help="A new folder for the home, which is then kept.")
    given, began = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        (home := (given.home or Path(folder, "home")).resolve()).mkdir()
        os.environ["ONTOSCOPE_HOME"] = str(home)
        os.environ.pop("LLM_BASE_URL", None)
        soak(home, given.days, given.tenants, given.retention_days)
    print(f"It took {time.monotonic() - began:,.0f} s, and {sum(os.times()[:4]):,.0f} s of CPU.")


if __name__ == "__main__":
    main()
