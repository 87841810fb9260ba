"""A simulated hour of a hundred services, of any size, with one fault in its last five minutes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from observability_assets.datasets.builder import Builder
from observability_assets.lake import landing
from observability_assets.registry import GRAPH
from resources import sources
from resources.config.clock import HOUR, floor, microseconds
from resources.lake.database import Database, named_text
from resources.lake.home import Home, open_home
from resources.lake.scratch import scratch_folder
from resources.lake.tenant import Lake, Tenant, open_lake
from resources.sources.reading import ReadOptions

TABLES = ("spans", "logs", "metrics")
SPANS_A_TRACE = 8
SPANS_A_LINE = 10
SPANS_A_SERIES = 200
# A hundred services, each with one pod.
MIN_SERIES = 10_000


@dataclass(frozen=True)
class Load:
    spans: int
    hour: datetime = floor(datetime.now(UTC), HOUR) - 5 * HOUR

    @property
    def lines(self) -> int:
        return self.spans // SPANS_A_LINE

    @property
    def series(self) -> int:
        return self.spans // SPANS_A_SERIES

    def write(self, db: Database, table: str, path: Path) -> int:
        """As CSV, or as OTLP's JSON Lines if the path ends in .jsonl. Returns the rows, or lines."""
        query = named_text(__package__, f"sql/{table}.sql")
        form = "FORMAT csv"
        if path.suffix == ".jsonl":
            query = f"WITH simulated AS ({query}) {named_text(__package__, 'sql/as_otlp.sql')}"
            form = "FORMAT json"
        sizes = {
            "start_us": microseconds(self.hour),
            "traces": self.spans // SPANS_A_TRACE,
            "lines": self.lines,
            "series": self.series,
            "replicas": max(self.series // MIN_SERIES, 1),
        }
        db.run(named_text(__package__, "sql/macros.sql"))
        wanted = {name: size for name, size in sizes.items() if f"${name}" in query}
        return db.count(f"COPY ({query}) TO $path ({form})", {**wanted, "path": str(path)})


def land(tenant: Tenant, format_name: str, path: Path) -> int:
    """Returns the rows read."""
    options = ReadOptions()
    return landing.land(tenant, sources.readings(format_name, [path], options), options).read


@contextmanager
def trial_lake(home: Home) -> Iterator[Lake]:
    """In a home of its own, which is deleted afterwards. Only the memory setting carries over."""
    with scratch_folder(home) as folder:
        (trial := open_home(folder)).settings_file.write_text(f"memory_limit_mb = {home.settings.memory_limit_mb}")
        with open_lake(open_home(trial.path)) as lake:
            yield lake


def build_unrecorded(trial: Tenant, assets: Sequence[str]) -> None:
    """In every hour. A trial's home is thrown away, so Dagster is not told."""
    builder = Builder(GRAPH, trial, report=lambda builder, result: None)
    for hour in trial.hours():
        for name in assets:
            builder.refresh(GRAPH[name], hour)
