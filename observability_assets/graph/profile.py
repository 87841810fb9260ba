"""What the graph knows of one component."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from observability_assets.graph.facts import component_iri
from observability_assets.identity.directory import directory_of
from ontology.vocabulary import CORR
from resources.config.clock import parse_time
from resources.graph.named import all_graphs
from resources.graph.store import GraphStore
from resources.lake.database import named_text
from resources.lake.tenant import Tenant

MAX_HAPPENINGS = 50


@dataclass(frozen=True)
class Happening:
    at: datetime
    kind: str
    text: str


@dataclass(frozen=True)
class Profile:
    name: str
    # Other components' names, by how it is related to them.
    relations: dict[str, list[str]]
    recent: list[Happening]


def profile_of(tenant: Tenant, spelling: str, hours: Sequence[datetime], as_of: datetime | None) -> Profile | None:
    directory, store = directory_of(tenant), GraphStore(all_graphs(tenant, hours), as_of)
    fitting = (directory.listed(spelling), directory.seen(spelling, "service"), directory.seen(spelling, "node"))
    if not (known := [each for each in fitting if each and each.name and store.knows(component_iri(directory, each))]):
        return None
    store.ask_about({CORR.component: component_iri(directory, known[0])})
    relations: dict[str, list[str]] = {}
    for relation, name in store.rows(named_text(__package__, "relations.rq")):
        relations.setdefault(relation, []).append(name)
    firsts: dict[str, Happening] = {}
    for key, at, kind, text in store.rows(named_text(__package__, "happenings.rq")):
        firsts.setdefault(key, Happening(parse_time(at), kind, text))
    return Profile(known[0].name, relations, [*firsts.values()][::-1][:MAX_HAPPENINGS])
