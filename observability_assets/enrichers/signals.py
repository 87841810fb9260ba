"""The hour's signals as facts: when each began to fire, and when it grew much worse."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from pyoxigraph import Literal, NamedNode, Triple

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.inputs import Inputs
from observability_assets.detection import sweep
from observability_assets.detection.detectors import DETECTORS
from observability_assets.detection.signal import Component, Signal
from observability_assets.detection.thresholds import MUCH_WORSE, SWEEP_WINDOW
from observability_assets.enrichers.enricher import Enricher
from observability_assets.graph.facts import About, component_iri, dated, describe
from observability_assets.identity.directory import Directory, directory_of
from ontology.iri import mint
from ontology.vocabulary import CORR, K8S, decimal


def facts(inputs: Inputs) -> Iterator[Triple]:
    directory = directory_of(inputs)
    for signal in news(sweep.read(inputs, inputs.hour)):
        yield from describe_signal(directory, signal)


def signal_iri(tenant: str, signal: Signal) -> NamedNode:
    return mint(tenant, "signal", signal.id)


def describe_signal(directory: Directory, signal: Signal) -> Iterator[Triple]:
    yield from describe(directory, signal.component)
    about: About = {
        CORR.component: component_iri(directory, signal.component),
        CORR.family: Literal(signal.family.value),
        CORR.subject: Literal(signal.subject),
        CORR.severity: decimal(signal.severity),
        CORR.summary: Literal(signal.summary),
        K8S.finding: signal.finding or None,
    }
    ontology_class = DETECTORS[signal.detector].ontology_class
    yield from dated(signal_iri(directory.tenant, signal), ontology_class, signal.onset, signal.detected_at, about)


def news(signals: Iterable[Signal]) -> Iterator[Signal]:
    firing: dict[tuple[str, Component, str], tuple[datetime, float]] = {}
    for signal in signals:
        key = (signal.kind, signal.component, signal.subject)
        last, reported = firing.get(key, (None, 0.0))
        if not last or signal.detected_at - last > SWEEP_WINDOW or signal.severity >= reported + MUCH_WORSE:
            reported = signal.severity
            yield signal
        firing[key] = (signal.detected_at, reported)


ENRICHER = Enricher(
    name="signals",
    description="Each signal when it begins to fire, with its component, family and severity.",
    inputs=(Input(sweep.DATASET).main(),),
    facts=facts,
)
