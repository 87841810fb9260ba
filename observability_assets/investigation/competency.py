"""The competency questions: named queries that the graph must be able to answer."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Literal

from pyoxigraph import QuerySolutions

from observability_assets.detection.signal import MAX_WINDOW
from observability_assets.enrichers.coverage import of_record
from observability_assets.graph.facts import component_iri
from observability_assets.identity.directory import directory_of
from ontology.vocabulary import CORR, TL, moment
from resources.config.clock import EARLIEST, HOUR, LATEST, Window
from resources.config.errors import InputError
from resources.graph.named import all_graphs
from resources.graph.store import GraphStore
from resources.lake.tenant import Tenant

QUESTIONS = {
    file.name.removesuffix(".rq"): file.read_text(encoding="utf-8")
    for file in sorted(files("ontology").joinpath("questions").iterdir(), key=lambda file: file.name)
}
ABOUT_A_COMPONENT = ("service", "owner")
# These look beyond their window: for alerts that began before it, and for what surrounds an alert.
MARGINS = {"alerts": (timedelta(days=1), timedelta()), "near-alert": (HOUR, HOUR)}


@dataclass(frozen=True)
class Scope:
    component: str | None = None
    window: Window | None = None
    as_of: datetime | None = None


def ask(tenant: Tenant, name: str, scope: Scope) -> QuerySolutions:
    if name not in QUESTIONS:
        raise InputError(f"there is no question {name!r}; choose from alerted, {', '.join(QUESTIONS)}")
    if name in ABOUT_A_COMPONENT and not scope.component:
        raise InputError(f"the question {name!r} needs --component")
    window, (before, after) = scope.window or Window(EARLIEST, LATEST), MARGINS.get(name, (timedelta(), timedelta()))
    hours = tenant.hours(Window(window.start - before, window.end + after))
    owners_at = min(window.end - timedelta.resolution, scope.as_of or datetime.now(UTC))
    store, directory = GraphStore(all_graphs(tenant, hours), scope.as_of, owners_at), directory_of(tenant)
    store.ask_about({TL.start: moment(window.start), TL.end: moment(window.end)})
    if spelling := scope.component:
        at = scope.window.start if scope.window else scope.as_of
        address = directory.naming.address(spelling)
        fitting = [
            directory.listed(spelling, at),
            directory.seen(spelling, "service", at),
            address and directory.host(address),
        ]
        iris = [component_iri(directory, entity) for entity in fitting if entity]
        if not (known := [iri for iri in iris if store.knows(iri)]) and name != "alerts":
            raise InputError(f"nothing in those hours, or in the catalogue, is called {spelling!r}")
        store.ask_about({CORR.component: (known or iris)[0]})
    solutions = store.query(QUESTIONS[name])
    assert isinstance(solutions, QuerySolutions)
    return solutions


def alerted(tenant: Tenant, scope: Scope) -> tuple[Literal["yes", "no", "unknown"], str]:
    """Whether anything alerted, and why we say so. "No" needs somebody to have been looking the whole time."""
    if not scope.window:
        raise InputError("the question 'alerted' needs --start and --end")
    if scope.window.length > MAX_WINDOW:
        raise InputError(f"the question 'alerted' takes up to {MAX_WINDOW.days} days; ask about fewer")
    if firing := sorted({solution["alert"].value for solution in ask(tenant, "alerts", scope)}):
        return "yes", ", ".join(firing)
    if scope.as_of and scope.as_of < scope.window.end:
        return "unknown", "the window had not ended"
    if (looked := of_record(tenant, "alerts", scope.window)).status != "ok":
        return "unknown", looked.note
    unplaced = [
        row
        for row in ask(tenant, "refused", Scope(None, scope.window, scope.as_of))
        if row["name"].value == scope.component
    ]
    if unplaced:
        return "unknown", f"{scope.component!r} is named by a source, but is not a known component"
    return "no", "the alert source was watched throughout"
