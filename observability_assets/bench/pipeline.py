"""`bench pipeline`: a simulated hour from files to an answer, with the time and peak memory of each stage."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

import polars as pl
import psutil

from observability_assets.bench.load import TABLES, Load, land, trial_lake
from observability_assets.detection import sweep
from observability_assets.detection.signal import comparison_of
from observability_assets.investigation.inquiry import investigate_window
from observability_assets.ranking.window import Question
from observability_assets.rollups import joining, rollups
from resources.config.clock import HOUR, MINUTE, Window
from resources.graph.named import FACTS_SUFFIX, GRAPH_SUFFIX
from resources.lake.database import Database
from resources.lake.home import Home
from resources.lake.tenant import Tenant

SAMPLE_SECONDS = 0.02
OTLP_SHARE = 0.1
_STAGES = {
    **dict.fromkeys(("arrivals", *TABLES), "compaction"),
    **{each.name: "span joins" if each.name in joining.NAMES else "minute rollups" for each in rollups.ROLLUPS},
    rollups.LOG_MINUTES.name: "log templates",
    sweep.DATASET: "detectors",
    "chain_ranking": "ranking",
}


@dataclass
class Meter:
    # When, and the process's resident bytes.
    samples: list[tuple[float, int]] = field(default_factory=list)
    stretches: dict[str, list[tuple[float, float]]] = field(default_factory=lambda: defaultdict(list))

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        began = perf_counter()
        yield
        self.stretches[stage].append((began, perf_counter()))

    def seconds(self, *stages: str) -> float:
        return sum(ended - began for stage in stages for began, ended in self.stretches[stage])

    def row(self, stage: str) -> dict[str, object]:
        during = [size for at, size in self.samples for a, b in self.stretches[stage] if a - SAMPLE_SECONDS <= at <= b]
        return {"stage": stage, "seconds": round(self.seconds(stage), 2), "peak_mib": max(during, default=0) >> 20}


def run(home: Home, load: Load, say: Callable[[str], None]) -> dict[str, Any]:
    """The process's home is the trial's from here on, since Dagster's runs read it from the environment."""
    with trial_lake(home) as lake, _metering() as meter:
        os.environ["ONTOSCOPE_HOME"] = str(lake.home.path)
        os.environ.pop("LLM_BASE_URL", None)
        tenant, csv_bytes, floor = lake.tenant_to_fill("simulated"), 0, 0.0
        say("Simulating and landing")
        for table in TABLES:
            load.write(lake.db, table, path := lake.home.path / f"{table}.csv")
            csv_bytes += path.stat().st_size
            with meter.timing("landing CSV"):
                land(tenant, table, path)
            floor += _copying_seconds(lake.db, path)
            path.unlink()
        Load(int(load.spans * OTLP_SHARE)).write(lake.db, "spans", path := lake.home.path / "spans.jsonl")
        with meter.timing("landing OTLP JSON, a tenth of the spans"):
            land(lake.tenant_to_fill("otlp"), "otlp", path)
        landings = list(meter.stretches)
        say("Harvesting")
        whole = harvest(tenant, meter)
        ours = meter.seconds(*(stage for stage in meter.stretches if stage not in landings))
        with meter.timing("investigation"):
            last_minutes = Window(load.hour + HOUR - 5 * MINUTE, load.hour + HOUR)
            answer = investigate_window(tenant, Question(comparison_of(last_minutes)))
    return {
        "simulated": {"spans": load.spans, "logs": load.lines, "series": load.series, "csv_bytes": csv_bytes},
        "memory_limit_mb": home.settings.memory_limit_mb,
        "stages": [meter.row(stage) for stage in meter.stretches],
        "total_seconds": round(meter.seconds("landing CSV") + whole, 2),
        "floor_seconds": round(floor, 2),
        "harvest_seconds": round(whole, 2),
        "dagster_seconds": round(whole - ours, 2),
        "likeliest_cause": answer.likeliest,
    }


def _copying_seconds(db: Database, csv: Path) -> float:
    """Reading the file and writing it once as Parquet, by the quicker of DuckDB and Polars."""
    copy, began = csv.with_suffix(".parquet"), perf_counter()
    db.run("COPY (FROM read_csv($csv)) TO $copy", {"csv": str(csv), "copy": str(copy)})
    between = perf_counter()
    pl.scan_csv(csv, glob=False).sink_parquet(copy)
    seconds = min(between - began, perf_counter() - between)
    copy.unlink()
    return seconds


def harvest(tenant: Tenant, meter: Meter) -> float:
    from observability_assets import runs
    from observability_assets.datasets.builder import Step
    from observability_assets.datasets.planning import Planner
    from observability_assets.registry import GRAPH

    def note(step: Step) -> None:
        facts = "gate" if step.is_check else "facts"
        other = facts if step.asset.endswith(FACTS_SUFFIX) else "load" if step.asset.endswith(GRAPH_SUFFIX) else "other"
        meter.stretches[_STAGES.get(step.asset, other)].append((step.began, step.ended))

    began = perf_counter()
    runs.materialize(
        tenant, tenant.hours(), Planner(GRAPH).plan(tenant, tenant.hours()).assets(tenant.hours()), on_step=note
    )
    return perf_counter() - began


@contextmanager
def _metering() -> Iterator[Meter]:
    meter, done, process = Meter(), threading.Event(), psutil.Process()

    def sample() -> None:
        while not done.wait(SAMPLE_SECONDS):
            meter.samples.append((perf_counter(), process.memory_info().rss))

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield meter
    finally:
        done.set()
