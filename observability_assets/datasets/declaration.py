"""The one declaration of each asset. Its Dagster definition, its data version and what it may read derive from it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime
from enum import Enum
from typing import TYPE_CHECKING, Any

from observability_assets.datasets.formats import Format
from resources.config.clock import HOUR, Window
from resources.lake.incident_files import InvestigationSummary
from resources.lake.partition import UNDATED, Place
from resources.lake.tenant import Tenant

if TYPE_CHECKING:
    from observability_assets.datasets.inputs import Inputs

# A Polars frame shows as a table, and a `Path`, `Markdown` or `Url` as what it is.
Metadata = Mapping[str, Any]


class Markdown(str):
    """Never a user's own text, unless it is escaped."""


class Url(str):
    pass


class Scope(Enum):
    """What one partition is."""

    HOUR = "a tenant's hour"
    TENANT = "a tenant"
    INCIDENT = "an incident"


@dataclass(frozen=True)
class Input:
    asset: str
    # For an hourly asset, how many hours before the dataset's own are read. None is every hour.
    back: Sequence[int] | None = (0,)
    # Which of the asset's stored names is read, if not all.
    part: str | None = None
    is_main: bool = False
    is_snapshot: bool = False
    reads_status: bool = False
    is_overlay: bool = False

    def hours(self, back: int) -> "Input":
        """The dataset's own hours, and at least this many before them."""
        return replace(self, back=tuple(sorted({*range(back + 1), *(self.back or ())})))

    def every_hour(self) -> "Input":
        return replace(self, back=None)

    def main(self) -> "Input":
        """The dataset is made from its rows. With no main input present, the dataset is empty too."""
        return replace(self, is_main=True)

    def snapshot(self) -> "Input":
        """It is read as it stands, and never built first: it is feedback, or too slow to wait for."""
        return replace(self, is_snapshot=True)

    def overlay(self) -> "Input":
        """It is laid over the result at every build. So a change to it makes no hour count as changed."""
        return replace(self, is_overlay=True)

    def status(self) -> "Input":
        """What it was made from, and whether it was refused or rolled back, is read too."""
        return replace(self, reads_status=True)

    def hours_for(self, own: Iterable[datetime]) -> list[datetime]:
        return sorted({hour - back * HOUR for hour in own for back in self.back or ()})


@dataclass(frozen=True)
class CheckResult:
    passed: bool
    metadata: Metadata = field(default_factory=dict)
    # One line that says what is wrong.
    problem: str = ""


@dataclass(frozen=True)
class Check:
    """It is given the inputs of its asset, and the asset itself."""

    name: str
    description: str
    run: Callable[["Inputs"], CheckResult]
    # A blocking check keeps the partition from being loaded. A warning fails no command.
    blocking: bool = False
    warning: bool = False


@dataclass(frozen=True)
class Flag:
    """A switch in the config of an asset's runs."""

    default: bool
    description: str


@dataclass(frozen=True, eq=False)
class Asset:
    """As it is, a source: its data comes from people or programs outside the graph."""

    name: str
    description: str
    _: KW_ONLY
    group: str
    scope: Scope = Scope.HOUR
    # Where a tenant's one partition is kept.
    folder: Place = UNDATED
    # Its name in a manifest, if that differs, and the names of its other files, where `*` is any text.
    stored_as: str = ""
    parts: tuple[str, ...] = ()
    schema: Format | None = None
    kinds: tuple[str, ...] = ()
    # Raise it when the same inputs would give another result.
    version: str = "1"
    inputs: tuple[Input, ...] = ()
    # Of the tenant's settings or the home's.
    settings: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    flags: Mapping[str, Flag] = field(default_factory=dict)

    @property
    def stored_name(self) -> str:
        return self.stored_as or self.name

    @property
    def stored_names(self) -> tuple[str, ...]:
        return (self.stored_name, *self.parts)


@dataclass(frozen=True, eq=False, kw_only=True)
class Action(Asset):
    """It brings data into the lake or takes it out, so it is given the tenant. Nothing about it can be stale."""

    # The flag says whether outside sources may be asked.
    run: Callable[[Tenant, Place, bool], Metadata]
    # The places where data is waiting for it, each with the stored names that would change.
    waiting: Callable[[Tenant], Mapping[Place, set[str]]] = lambda tenant: {}


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(Asset):
    # Returns a value of the schema, None for no file, or an `Output`.
    build: Callable[["Inputs"], Any]
    describe: Callable[["Inputs"], Metadata] = lambda inputs: {}
    # For an incident, the time whose hours are its own.
    period: Callable[["Inputs"], Window] | None = None
    # What its result takes from the time of day. It is part of the data version.
    clock: Callable[["Inputs"], object] | None = None
    # It asks something outside, such as a model, so a run that selects it builds it even if it is not stale.
    always: bool = False
    uses_model: bool = False
    # If set, its run first builds all its stale inputs, and this says whether their sources are polled before that.
    polls_first: Callable[["Inputs"], bool] | None = None
    # Dagster's daemon builds it when an input of the same tenant is updated.
    eager: bool = False


@dataclass(frozen=True)
class Output:
    """For a builder that has more to say than its value."""

    value: Any = None
    # What is stored stays as it is.
    keep: bool = False
    # Why the SHACL gate keeps the result out. What is stored stays.
    refusal: str = ""
    # Something could not be read, so it counts as stale.
    incomplete: bool = False
    metadata: Metadata = field(default_factory=dict)
    # For the tenant's list of incidents.
    summary: InvestigationSummary | None = None


# Says which hours of an hourly input a dataset reads, for code that several datasets share.
Hours = Callable[[Input], Input]
