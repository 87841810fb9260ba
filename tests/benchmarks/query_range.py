"""One hour's query, with few hours stored and with a hundred times as many."""

import os
import shutil
import statistics
import tempfile
import time

from resources.config.clock import HOUR
from resources.graph.named import all_graphs
from resources.graph.store import GraphStore
from resources.lake.home import open_home
from resources.lake.tenant import open_lake, open_tenant
from tests.building import refresh
from tests.telemetry import T0, roll_up, series


def milliseconds():
    began = time.perf_counter()
    with open_tenant("bench") as tenant:
        assert len(GraphStore(all_graphs(tenant, [T0])).rows("SELECT ?s { ?s a ops:Service }")) == 300
    return 1000 * (time.perf_counter() - began)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ONTOSCOPE_HOME"] = folder
        with open_lake(open_home()) as lake:
            tenant = lake.tenant_to_fill("bench")
            roll_up(tenant, metrics=[row for n in range(300) for row in series(f"s{n}", "cpu", [1])])
            refresh(tenant, "topology_graph")
            for stored in (10, 1000):
                for back in range(len(tenant.hours()), stored):
                    shutil.copytree(tenant.partition(T0).folder, tenant.partition(T0 - back * HOUR).folder)
                print(f"{stored} hours stored: {statistics.median(milliseconds() for _ in range(21)):.0f} ms")
