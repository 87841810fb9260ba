"""What the ranker saw in each confirmed incident. It outlives the incident's hours."""

from dataclasses import fields, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from pydantic import BaseModel, TypeAdapter

from observability_assets.datasets.inputs import Inputs
from observability_assets.detection.signal import Component, Family, Measured, Signal
from observability_assets.feedback.confirmed import Confirmed, confirmed
from observability_assets.graph.topology import Topology
from observability_assets.learning.versions import key_of
from observability_assets.ranking.causes import probabilities, rank
from observability_assets.ranking.change_history import History
from observability_assets.ranking.context import RankingContext
from observability_assets.ranking.sites import Site
from observability_assets.ranking.spreading import Outbreak
from observability_assets.ranking.window import Findings, Question, examine, sites_in
from resources.config.clock import Window
from resources.lake.reader import Reader

DATASET = "past_incidents"
# A first suspect with this probability is right about 19 times in 20.
CLEAR = 0.9
_SETS = ("metered", "serving", "traced_services", "elsewhere")


class StoredContext(BaseModel, frozen=True):
    """A `RankingContext`, in a form that JSON can hold."""

    calls: list[tuple[str, str]]
    placements: list[tuple[Component, str]]
    feeds: list[tuple[str, str]]
    accounts: list[tuple[tuple[str, str, Family], float]]
    changes: History | None
    metered: list[str]
    serving: list[str]
    traced_services: list[str]
    elsewhere: list[str]
    traced: bool
    symptom: str | None
    is_directed: bool
    alerted: bool

    @classmethod
    def of(cls, context: RankingContext) -> "StoredContext":
        values = {**vars(context.topology), **vars(context), "accounts": list(context.accounts.items())}
        return cls.model_validate(values | {name: sorted(values[name]) for name in _SETS})

    def restored(self) -> RankingContext:
        values: dict[str, Any] = {
            each.name: getattr(self, each.name) for each in fields(RankingContext) if hasattr(self, each.name)
        }
        values |= {name: frozenset(values[name]) for name in _SETS} | {"accounts": dict(self.accounts)}
        return RankingContext(**values, topology=Topology(self.calls, self.placements, self.feeds))


class PastIncident(BaseModel, frozen=True):
    confirmed: Confirmed
    # The service or node at fault.
    cause: str
    signals: list[Signal]
    stored_context: StoredContext
    sites: dict[str, Site]
    # Those that had data.
    hours: list[datetime] = []

    @classmethod
    def of(cls, reader: Reader, told: Confirmed, found: Findings) -> "PastIncident":
        return cls(
            confirmed=told,
            cause=found.owner_of(told.component),
            signals=[replace(each, measured=Measured()) for each in found.signals],
            stored_context=StoredContext.of(found.context),
            sites=sites_in(reader, found),
            hours=_hours(reader, told.question),
        )

    @property
    def window(self) -> Window:
        return self.confirmed.question.comparison.window

    @property
    def key(self) -> str:
        """A correction makes it another case."""
        return key_of(str(self.window), self.cause)

    @property
    def known_at(self) -> datetime:
        """Only a verdict can be told when the cause became known. Any other counts from the incident's end."""
        said = self.confirmed.known_at if self.confirmed.incident else None
        return max(said or self.window.end, self.window.end)

    @cached_property
    def context(self) -> RankingContext:
        return self.stored_context.restored()

    @cached_property
    def clear_cause(self) -> str | None:
        """What the ranker was all but sure of, with no history."""
        suspects = rank(self.signals, self.context)
        is_clear = suspects and probabilities([each.score for each in suspects])[0] >= CLEAR
        return suspects[0].component.owner.name if is_clear else None

    @cached_property
    def outbreak(self) -> Outbreak:
        return Outbreak(self.signals, self.context.topology, self.sites)


_PAST = TypeAdapter(list[PastIncident])


def past_incidents(reader: Reader) -> list[PastIncident]:
    """In order of time."""
    path = reader.file(DATASET)
    return _PAST.validate_json(path.read_bytes()) if path else []


def levels_by_window(reader: Reader) -> dict[Window, dict[str, str]]:
    """Of each one's services and nodes, so that it can be corrected after its hours have expired."""
    return {
        each.window: {name: "node" if site.nodes == [name] else "service" for name, site in each.sites.items()}
        for each in past_incidents(reader)
    }


def build(inputs: Inputs) -> list[PastIncident]:
    """One is examined again only if its hours have changed, and are all still there."""
    earlier, changed = {each.window: each for each in past_incidents(inputs)}, set(inputs.changed_hours)

    stored = set(inputs.hours())

    def seen(told: Confirmed) -> PastIncident:
        old, hours = earlier.get(told.question.comparison.window), _hours(inputs, told.question)
        is_same = old and old.confirmed.question == told.question and old.confirmed.component == told.component
        if not old or (set(old.hours) <= stored and not (is_same and changed.isdisjoint(hours))):
            return PastIncident.of(inputs, told, examine(inputs, told.question))
        owners = {each.component.name: each.component.owner.name for each in old.signals}
        cause = old.cause if old.confirmed.component == told.component else owners.get(told.component, told.component)
        return old.model_copy(update={"confirmed": told, "cause": cause})

    return [seen(each) for each in confirmed(inputs)]


def _hours(reader: Reader, question: Question) -> list[datetime]:
    return sorted({hour for period in question.comparison.periods for hour in reader.hours(period)})
