"""What the graph knows of one component."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from pyoxigraph import Literal

from observability_assets.detection.thresholds import SWEEP_WINDOW
from observability_assets.detection.wording import measured
from observability_assets.graph.facts import component_iri
from observability_assets.identity.directory import directory_of
from ontology.vocabulary import CORR
from resources.config.clock import Window, parse_time
from resources.graph.named import all_graphs, graphs_of
from resources.graph.store import GraphStore
from resources.lake.database import named_text
from resources.lake.tenant import Tenant

# Of each kind but changes, which are never cut.
MAX_HAPPENINGS = 50
# Changes are read from this long before the other hours, as an investigation looks that far back.
CHANGES_REACH = timedelta(hours=72)


@dataclass(frozen=True)
class Happening:
    at: datetime
    kind: str
    text: str
    # The component itself, one of its pods, or a pod's service.
    component: str
    # Its IRI, and the hour whose graph has it.
    fact: str
    hour: datetime | None
    # For a signal, the time that its numbers cover, as a sentence.
    period: str


@dataclass(frozen=True)
class Profile:
    name: str
    # None if it is in neither the catalogue nor the telemetry. Alerts and changes may name it all the same.
    iri: str | None
    # Other components' names, by how it is related to them.
    relations: dict[str, list[str]]
    # The newest first, and how many there are in all of each kind.
    recent: list[Happening]
    totals: dict[str, int]


def profile_of(tenant: Tenant, spelling: str, hours: Sequence[datetime], as_of: datetime | None) -> Profile:
    before = tenant.hours(Window(hours[0] - CHANGES_REACH, hours[0])) if hours else []
    earlier_changes = graphs_of(tenant, "*changes", before)
    directory, store = directory_of(tenant), GraphStore([*all_graphs(tenant, hours), *earlier_changes], as_of)
    fitting = (directory.listed(spelling), directory.seen(spelling, "service"), directory.seen(spelling, "node"))
    known = [each for each in fitting if each and each.name and store.knows(component_iri(directory, each))]
    own_name, iri = (known[0].name, component_iri(directory, known[0])) if known else (spelling, None)
    store.ask_about({CORR.refusedName: Literal(own_name), **({CORR.component: iri} if iri else {})})
    relations: dict[str, list[str]] = {}
    for relation, name in store.rows(named_text(__package__, "relations.rq")):
        relations.setdefault(relation, []).append(name)
    firsts: dict[str, Happening] = {}
    for key, at, kind, text, name, fact, hour, until, is_cited in store.rows(named_text(__package__, "happenings.rq")):
        if key not in firsts:
            period = _period(parse_time(until), is_cited == "true") if until else ""
            firsts[key] = Happening(parse_time(at), kind, text, name, fact, parse_time(hour) if hour else None, period)
    recent, totals = [], Counter[str]()
    for each in reversed(firsts.values()):
        totals[each.kind] += 1
        if each.kind == "change" or totals[each.kind] <= MAX_HAPPENINGS:
            recent.append(each)
    return Profile(own_name, iri.value if iri else None, relations, recent, dict(totals))


def _period(until: datetime, is_cited: bool) -> str:
    """A hypothesis cites signals of its own window, whose start the graph does not have."""
    if is_cited:
        return f"Measured over an investigation's window, to {until:%H:%M} UTC."
    return measured(until - SWEEP_WINDOW, until)
