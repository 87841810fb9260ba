"""The CPU time of an hour's log rollup and signals, by its number of distinct error lines, none like another."""

import os
import random
import string
import sys
import tempfile
import time

# Each line comes often enough, within one minute, to be a signal.
REPEATS = 12


def seconds_for(lake, distinct):
    from tests.building import refresh
    from tests.telemetry import land, line

    words = random.Random(distinct)
    texts = [
        " ".join(["error", *("".join(words.choices(string.ascii_lowercase, k=6)) for _ in range(7))])
        for _ in range(distinct)
    ]
    lines = [line(minute, "web", "served") for minute in range(60)]
    lines += [line(50 + repeat / 60, "web", text) for text in texts for repeat in range(REPEATS)]
    land(tenant := lake.tenant_to_fill(f"lines{distinct}"), logs=lines)
    refresh(tenant, "logs")
    began = time.process_time()
    refresh(tenant, "signals")
    return time.process_time() - began, tenant.version("signals", tenant.hours()[0]).rows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["ONTOSCOPE_HOME"] = home
        from resources.lake.home import open_home
        from resources.lake.tenant import open_lake

        print("| distinct lines | signals | CPU seconds | ms a line |\n|---|---|---|---|")
        with open_lake(open_home()) as lake:
            for distinct in map(int, sys.argv[1:] or [1000, 4000, 16000]):
                seconds, signals = seconds_for(lake, distinct)
                print(f"| {distinct:,} | {signals:,} | {seconds:.1f} | {1000 * seconds / distinct:.2f} |")
