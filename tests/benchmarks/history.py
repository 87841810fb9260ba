"""What `ingest` costs for a long, thin history and for Train Ticket. Prints a Markdown table."""

import argparse
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.commands import DATA

START = datetime(2024, 1, 1, tzinfo=UTC)
LEVELS = {"cpu_percent": 30, "memory_bytes": 2e9, "latency_ms": 80, "requests": 200}
SERVICES = 5
# Run in a checkout's folder, this imports that checkout.
COMMAND = "from observability_assets.interfaces.cli.main import main; main()"


def series(days):
    """Twenty series with a daily rhythm. Every 58 hours, a service is slow for half an hour."""
    noise = random.Random(1)
    yield "time,component,metric,value"
    for step in range(days * 288):
        for service in range(SERVICES):
            for metric, level in LEVELS.items():
                value = level * (1 + 0.2 * math.sin(step / 288 * math.tau + service) + noise.gauss(0, 0.03))
                if metric == "latency_ms" and 400 <= step % 700 < 406 and service == step // 700 % SERVICES:
                    value *= 6
                yield f"{(START + timedelta(minutes=5 * step)).isoformat()},svc{service},{metric},{value:.3f}"


def changes(days):
    yield "time,component,kind,summary"
    for hour in range(days * 24):
        yield f"{(START + timedelta(hours=hour)).isoformat()},svc{hour % SERVICES},deployment,Release {hour}"


def measure(checkout, format_name, path):
    """Seconds, CPU seconds, files and megabytes, in a new home."""
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-c", COMMAND, "ingest", "--tenant", "t", "--format", format_name, path]
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=checkout, env={**os.environ, "ONTOSCOPE_HOME": home}, stdout=sys.stderr)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"ingest of {path} failed")
        seconds, sizes = time.perf_counter() - began, [f.stat().st_size for f in Path(home).rglob("*") if f.is_file()]
    return seconds, usage.ru_utime + usage.ru_stime, len(sizes), sum(sizes) / 1e6


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["series", "changes", "trainticket"])
    parser.add_argument("--days", type=int, default=14)
    parser.add_argument("--against", type=Path, help="Another checkout, to measure in the same way.")
    options = parser.parse_args()
    inputs = {"trainticket": ("nezha", DATA / "trainticket")}
    for name, format_name, lines in (("series", "metrics", series), ("changes", "changes", changes)):
        (path := folder / f"{name}.csv").write_text("\n".join(lines(options.days)))
        inputs[name] = format_name, path
    checkouts = {"this": Path(__file__).parents[2], **({"other": options.against} if options.against else {})}
    rows = [(case, name, *measure(each, *inputs[case])) for case in options.cases for name, each in checkouts.items()]
    print("| case | checkout | seconds | CPU seconds | files | MB |\n|---|---|---|---|---|---|")
    for row in rows:
        print("| {} | {} | {:.1f} | {:.1f} | {:,} | {:.1f} |".format(*row))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
