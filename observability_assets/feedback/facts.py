"""What people said, as facts. Only what the gate lets into the graph is learnt from."""

from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode, Triple

from observability_assets.detection.signal import Component
from observability_assets.feedback import confirmed
from observability_assets.feedback.confirmed import Confirmed
from observability_assets.graph.facts import About, component_iri, dated, describe, stated
from observability_assets.identity.directory import directory_of
from observability_assets.knowledge.query_expansion import VERDICTS
from observability_assets.remediation import reviews
from observability_assets.remediation.card import Lesson, Review
from ontology.iri import mint
from ontology.vocabulary import CORR, INCIDENT, RCA, RDF
from resources.config.clock import iso
from resources.graph.named import graphs_of
from resources.graph.store import GraphStore
from resources.lake.reader import Reader


def of_verdicts(reader: Reader) -> Iterator[Triple]:
    directory = directory_of(reader)
    for verdict, lesson in ((each, each.lesson) for each in reviews.standing(reader) if each.lesson):
        iri, mode = mint(reader.name, "incident", verdict.incident), mint(reader.name, "failure-mode", lesson.reason)
        cause = Component(lesson.component, lesson.service)
        about: About = {
            INCIDENT.title: f"{lesson.component}: {lesson.reason}",
            INCIDENT.verdict: verdict.action,
            INCIDENT.failureMode: mode,
            CORR.component: component_iri(directory, cause),
        }
        yield from describe(directory, cause)
        yield from stated(mode, {RDF.type: RCA.FailureMode, RCA.reason: lesson.reason})
        yield from dated(iri, INCIDENT.Incident, lesson.start, verdict.known_at, about)
        texts = {
            INCIDENT.alertRule: lesson.alert_rules,
            INCIDENT.worked: verdict.worked,
            INCIDENT.disproved: verdict.disproved,
        }
        yield from (Triple(iri, predicate, Literal(text)) for predicate, each in texts.items() for text in each)


def of_confirmations(reader: Reader) -> Iterator[Triple]:
    directory = directory_of(reader)
    for each in confirmed.standing(reader):
        window, cause = each.question.comparison.window, directory.seen(each.component, each.level)
        about: About = {RCA.confirmedCause: component_iri(directory, cause), RCA.reason: each.reason}
        yield from describe(directory, cause)
        yield from dated(
            _iri(reader, each), RCA.Confirmation, window.start, max(each.known_at or window.end, window.end), about
        )


def loaded_lessons(reader: Reader) -> list[tuple[Review, Lesson]]:
    graph = GraphStore(graphs_of(reader, VERDICTS))
    standing = (each for each in reviews.standing(reader) if graph.knows(mint(reader.name, "incident", each.incident)))
    return [(each, each.lesson) for each in standing if each.lesson]


def loaded_confirmations(reader: Reader) -> list[Confirmed]:
    graph = GraphStore(graphs_of(reader, confirmed.CONFIRMATIONS))
    return [each for each in confirmed.standing(reader) if graph.knows(_iri(reader, each))]


def _iri(reader: Reader, confirmation: Confirmed) -> NamedNode:
    window = confirmation.question.comparison.window
    return mint(reader.name, "confirmation", iso(window.start), iso(window.end), confirmation.component)
