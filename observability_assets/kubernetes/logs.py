"""The workloads' error lines. They say why a container fails, and whether a broken reference does harm."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import polars as pl

from observability_assets.detection.stacks import with_root, without_frames
from observability_assets.kubernetes.cluster import Cluster
from observability_assets.kubernetes.finding import quoted
from observability_assets.kubernetes.thresholds import PROMPTLY
from observability_assets.kubernetes.versions import Ref
from resources.config.clock import Window
from resources.lake.reader import Reader
from resources.sources.kubernetes.objects import Pod

LINES_A_COMPONENT = 100
MAX_LINE = 2000
_TROUBLE = (
    r"(?i)error|exception|fatal|panic|fail|refused|denied|unable|cannot|can't|could not|time.?out|timed out|unavailable"
    r"|no such|not found|no route|unreachable|read-only|too many|out of memory|emerg"
)
_STACK_FRAME = r"^\s*(at |File \"|\.\.\. \d+ )"
_CALM = r"\b(INFO|DEBUG|TRACE)\b"
# A line that came with no time may have one in its text.
_WRITTEN_AT = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)"
# A line that has an earlier one of these says more.
_TELLING = [
    re.compile(each) for each in (r"(?i)denied|refused|no such|unknown host", r"(?i)caused by|panic|fatal", "Exception")
]


@dataclass(frozen=True)
class Line:
    workload: Ref
    time: datetime
    # How it begins. Rules read no more than this.
    text: str
    whole: str = ""

    @property
    def quote(self) -> str:
        """For a summary."""
        return with_root(quoted(without_frames(self.text)), [self.whole])


class Logs:
    """They are read only if a rule asks."""

    def __init__(self, read: Callable[[], Iterable[Line]] = tuple) -> None:
        self._read = read

    def of(self, workload: Ref) -> Sequence[Line]:
        """The latest first."""
        return self._lines.get(workload, [])

    def last_words(self, workload: Ref) -> Line | None:
        lines = self.of(workload)
        last = [each for each in lines if lines[0].time - each.time <= PROMPTLY]
        return next((each for words in _TELLING for each in last if words.search(each.text)), last[0] if last else None)

    def naming(self, names: Iterable[str], workloads: Sequence[Ref] = ()) -> list[Line]:
        """The latest line of each workload that has one of the names."""
        names = list(filter(None, names))
        searched = [ref for ref in workloads or self._lines if any(name in self._texts.get(ref, "") for name in names)]
        if not searched:
            return []
        pattern = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, names))})(?![\w-])")
        return [line for ref in searched if (line := next((x for x in self.of(ref) if pattern.search(x.text)), None))]

    @cached_property
    def _texts(self) -> dict[Ref, str]:
        return {ref: "\n".join({each.text for each in lines}) for ref, lines in self._lines.items()}

    @cached_property
    def _lines(self) -> dict[Ref, list[Line]]:
        found = defaultdict(list)
        for line in sorted(self._read(), key=lambda each: (each.time, each.text), reverse=True):
            found[line.workload].append(line)
        return found


def logs_of(reader: Reader, cluster: Cluster, period: Window) -> Logs:
    return Logs(lambda: _read(reader, cluster, period))


def _read(reader: Reader, cluster: Cluster, period: Window) -> Iterator[Line]:
    if not (files := reader.files("logs", period.hours())):
        return
    text = pl.col("message")
    written = text.str.extract(_WRITTEN_AT, 0).str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
    rows = (
        pl.concat(pl.scan_parquet(path, glob=False).select("time", "component", "service", "message") for path in files)
        .filter(pl.col("time").is_between(period.start, period.end))
        .filter(text.str.contains(_TROUBLE), ~text.str.contains(_STACK_FRAME), ~text.str.head(80).str.contains(_CALM))
        .group_by("component", "service")
        .agg(pl.col("time", "message").top_k_by(["time", "message"], LINES_A_COMPONENT))
        .explode("time", "message")
        .select("component", "service", pl.min_horizontal("time", written), text)
    )
    named: dict[str, list[Ref]] = defaultdict(list)
    for ref in cluster.workloads:
        named[ref.name].append(ref)
    pods = {pod.name: [cluster.workload_of(pod)] for pod in cluster.all(Pod)}
    for component, service, time, message in rows.collect(engine="streaming").iter_rows():
        yield from (
            Line(ref, time, message[:MAX_LINE], message) for ref in pods.get(component) or named.get(service, [])
        )
