"""How likely trouble is to pass from one component to another, and how soon, going by confirmed incidents."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import Literal

from pydantic import BaseModel

from observability_assets.datasets.declaration import Input
from observability_assets.learning import versions
from observability_assets.learning.versions import UNDOING, Learnt
from resources.lake.reader import Reader

DATASET = "propagation"
# What `rates_in_use` reads.
PROPAGATION = (Input(DATASET).snapshot(), UNDOING)
# The weight in a version that says whether it also won its trial on ranking.
RANKS = "ranks"
# An edge's rate starts from this many imaginary incidents at the rate of edges like it.
SMOOTHING = 1.0
LIKELY = 0.5

# What the target is to the source: its caller, a service on that node, or nothing that the topology shows.
Relation = Literal["caller", "guest", "none"]
# The smallest site that holds both.
Distance = Literal["node", "cluster", "data_centre", "apart", "unknown"]


class Edge(BaseModel, frozen=True):
    source: str
    target: str
    relation: Relation
    distance: Distance


class Passage(Edge, frozen=True):
    """The source was in trouble. This is how much later the target was, if it ever was."""

    minutes: float | None


class Spread(BaseModel, frozen=True):
    """Of one confirmed incident."""

    key: str
    known_at: datetime
    cause: str
    passages: list[Passage]
    # How many components with no edge from the cause stayed well.
    spared: dict[Distance, int]


class Propagation(Learnt, frozen=True):
    spreads: list[Spread] = []


@dataclass(frozen=True)
class Odds:
    chance: float
    minutes: float


class Rates:
    """With no spreads, every chance is zero."""

    def __init__(self, spreads: Iterable[Spread]) -> None:
        self._causes, self._tries = Counter[str](), Counter[object]()
        self._delays: dict[object, list[float]] = defaultdict(list)
        self._passed: dict[tuple[str, str], Edge] = {}
        for spread in spreads:
            self._causes[spread.cause] += 1
            for distance, count in spread.spared.items():
                self._tries.update({"none": count, ("none", distance): count})
            for each in spread.passages:
                for group in _groups(each):
                    self._tries[group] += 1
                    self._delays[group] += [] if each.minutes is None else [each.minutes]
                if each.minutes is not None:
                    self._passed[each.source, each.target] = each
        self._medians = {group: median(delays) for group, delays in self._delays.items() if delays}

    def __bool__(self) -> bool:
        return bool(self._causes)

    def of(self, edge: Edge) -> Odds:
        """Its own record counts for more as it grows. Until then, that of its relation and distance does."""
        chance, minutes, groups = 0.0, 0.0, _groups(edge)
        for group in groups:
            # Where there is no edge, only the hits are kept by name.
            tries = self._causes[edge.source] if edge.relation == "none" and group is groups[-1] else self._tries[group]
            chance = (len(self._delays.get(group, ())) + SMOOTHING * chance) / (tries + SMOOTHING)
            minutes = self._medians.get(group, minutes)
        return Odds(chance, minutes)

    def likely_edges(self) -> list[Edge]:
        """Where trouble has passed more often than not."""
        return [edge for edge in self._passed.values() if self.of(edge).chance > LIKELY]


def rates_in_use(reader: Reader, as_of: datetime | None) -> tuple[Rates, bool]:
    """And whether the ranking uses them."""
    undone = versions.undone(reader, DATASET)
    learnt = versions.stored(reader, DATASET, Propagation) or Propagation()
    if not (version := learnt.in_use(undone)):
        return Rates([]), False
    known = (each for each in learnt.spreads if each.key in version.cases and (not as_of or each.known_at <= as_of))
    return Rates(known), bool(version.weights.get(RANKS))


def _groups(edge: Edge) -> list[object]:
    """From the widest to the edge alone."""
    return [edge.relation, (edge.relation, edge.distance), (edge.relation, edge.source, edge.target)]
