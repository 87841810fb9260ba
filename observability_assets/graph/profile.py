"""What the graph knows of one component."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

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


@dataclass(frozen=True)
class Profile:
    name: str
    iri: str
    # Other components' names, by how it is related to them.
    relations: dict[str, list[str]]
    # The newest first, and how many there are in all of each kind.
    recent: list[Happening]
    totals: dict[str, int]


def profile_of(tenant: Tenant, spelling: str, hours: Sequence[datetime], as_of: datetime | None) -> Profile | None:
    before = tenant.hours(Window(hours[0] - CHANGES_REACH, hours[0])) if hours else []
    earlier_changes = graphs_of(tenant, "*changes", before)
    directory, store = directory_of(tenant), GraphStore([*all_graphs(tenant, hours), *earlier_changes], as_of)
    fitting = (directory.listed(spelling), directory.seen(spelling, "service"), directory.seen(spelling, "node"))
    if not (known := [each for each in fitting if each and each.name and store.knows(component_iri(directory, each))]):
        return None
    store.ask_about({CORR.component: (iri := component_iri(directory, known[0]))})
    relations: dict[str, list[str]] = {}
    for relation, name in store.rows(named_text(__package__, "relations.rq")):
        relations.setdefault(relation, []).append(name)
    firsts: dict[str, Happening] = {}
    for key, at, kind, text, name, fact, hour in store.rows(named_text(__package__, "happenings.rq")):
        firsts.setdefault(key, Happening(parse_time(at), kind, text, name, fact, parse_time(hour) if hour else None))
    recent, totals = [], Counter[str]()
    for each in reversed(firsts.values()):
        totals[each.kind] += 1
        if each.kind == "change" or totals[each.kind] <= MAX_HAPPENINGS:
            recent.append(each)
    return Profile(known[0].name, iri.value, relations, recent, dict(totals))
