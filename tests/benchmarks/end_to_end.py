"""Times the main commands in a new home, and prints a Markdown table."""

import os
import subprocess
import sys
import tempfile
import time

from tests.commands import DATA, ONTOSCOPE

WINDOW = ["--start", "2023-01-30T12:06:12Z", "--end", "2023-01-30T12:09:12Z"]
COMMANDS = {
    "`--help`": ["--help"],
    "`demo --no-ui`": ["demo", "--no-ui"],
    "`ingest` of Train Ticket": ["ingest", "--tenant", "tt", "--format", "nezha", DATA / "trainticket"],
    "`investigate`, three minutes of it": ["investigate", "--tenant", "tt", *WINDOW],
}


def measure(arguments, home):
    began = time.perf_counter()
    process = subprocess.Popen([ONTOSCOPE, *arguments], env={**os.environ, "ONTOSCOPE_HOME": home}, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed")
    return time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        results = {name: measure(arguments, home) for name, arguments in COMMANDS.items()}
    print("| command | seconds | peak memory (MiB) |\n|---|---|---|")
    for name, (seconds, memory) in results.items():
        print(f"| {name} | {seconds:.1f} | {memory:.0f} |")
