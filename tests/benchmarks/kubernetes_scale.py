"""The commands' time and memory on a simulated snapshot of 5,000 pods on 200 nodes, healthy and with a fault."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from resources.config.clock import iso
from tests.clusters.cases import case_of
from tests.clusters.snapshot import objects_of
from tests.commands import ONTOSCOPE

NODES, REPLICAS = 200, 10

# With the pods that each node has of its own, these make 5,000.
WORKLOADS = 480


def measured(home, *arguments):
    """Its answer, seconds and peak memory in GB."""
    began, command = time.perf_counter(), [ONTOSCOPE, *map(str, arguments), "--json"]
    with subprocess.Popen(command, env={**os.environ, "ONTOSCOPE_HOME": str(home)}, stdout=subprocess.PIPE) as process:
        said = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return json.loads(said), time.perf_counter() - began, usage.ru_maxrss / 1e6


def told(answer):
    first = answer["causes"][0] if answer["verdict"] == "cause_found" else None
    return f"{first['component']} ({first['finding']})" if first else answer["verdict"]


def main(folder, seed):
    now = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=5)
    for fault in (None, "database_crashes"):
        case = case_of(fault, seed, now, workloads=WORKLOADS, nodes=NODES, replicas=REPLICAS)
        listing, home = objects_of(case.cluster), folder / f"home-{fault}"
        (path := folder / "cluster.json").write_text(json.dumps(listing, indent=4))
        pods = sum(each["kind"] == "Pod" for each in listing["items"])
        print(
            f"{fault or 'healthy'}: {pods:,} pods, {len(listing['items']):,} objects, {path.stat().st_size >> 20} MiB"
        )
        window = "--start", iso(now - timedelta(minutes=10)), "--end", iso(now + timedelta(seconds=1))
        _, *ingest = measured(home, "ingest", "--tenant=big", "--format=kubernetes", "--at", iso(now), path)
        answer, *ranking = measured(home, "investigate", "--tenant=big", *window)
        print(f"  expected: {case.component or 'no_anomaly'}")
        print(f"  ingest {ingest[0]:.1f} s, {ingest[1]:.2f} GB")
        print(f"  investigate {ranking[0]:.1f} s, {ranking[1]:.2f} GB: {told(answer)}")
        answer, *whole = measured(home, "diagnose", path)
        print(f"  diagnose {whole[0]:.1f} s, {whole[1]:.2f} GB: {told(answer)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().seed)
