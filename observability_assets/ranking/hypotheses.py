"""An hour's leading causes and their chains, as facts."""

from collections.abc import Iterator
from itertools import pairwise

from pyoxigraph import Literal, NamedNode, Triple

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.inputs import Inputs
from observability_assets.detection.signal import Component
from observability_assets.enrichers.enricher import Enricher
from observability_assets.enrichers.signals import describe_signal, signal_iri
from observability_assets.graph.facts import About, component_iri, dated, describe
from observability_assets.identity.directory import GROUPS, Directory, directory_of
from observability_assets.ranking import hourly
from observability_assets.ranking.answer import Answer
from ontology.iri import mint
from ontology.vocabulary import K8S, RCA, decimal
from resources.config.clock import iso

CAUSES_KEPT = 3


def facts(inputs: Inputs) -> Iterator[Triple]:
    for answer in hourly.read(inputs, inputs.hour):
        for place in range(min(len(answer.causes), CAUSES_KEPT)):
            yield from _hypothesis(directory_of(inputs), answer, place)


def _hypothesis(directory: Directory, answer: Answer, place: int) -> Iterator[Triple]:
    tenant, cause, name = directory.tenant, answer.causes[place], (iso(answer.end), str(place + 1))
    cited = {key: answer.evidence[key].signal(answer.end) for key in (*cause.evidence, *cause.chain)}
    # A change is in the graph already, under its own IRI.
    changes = [NamedNode(signal.subject) for signal in cited.values() if signal.detector == "change"]
    signals = {key: signal for key, signal in cited.items() if answer.evidence[key].is_signal}
    suspect = Component(cause.component, cause.service, cause.level if cause.level in GROUPS else "")
    hypothesis = mint(tenant, "hypothesis", *name)
    yield from describe(directory, suspect)
    about: About = {
        RCA.suspect: component_iri(directory, suspect),
        RCA.reason: cause.reason,
        K8S.finding: cause.finding,
        RCA.rank: Literal(place + 1),
        RCA.score: decimal(cause.score),
        RCA.probability: decimal(cause.probability),
    }
    yield from dated(hypothesis, RCA.Hypothesis, cause.onset, answer.end, about)
    yield from (Triple(hypothesis, RCA.change, change) for change in changes)
    yield from (Triple(hypothesis, RCA.scope, Literal(f"{key}={value}")) for key, value in cause.scope.items())
    for signal in signals.values():
        yield from describe_signal(directory, signal)
    yield from (
        Triple(hypothesis, RCA.evidence, signal_iri(tenant, signals[key])) for key in cause.evidence if key in signals
    )
    chain = mint(tenant, "chain", *name)
    for position, (earlier, later) in enumerate(pairwise(signals[key] for key in cause.chain if key in signals), 1):
        hop = mint(tenant, "hop", *name, str(position))
        yield Triple(hypothesis, RCA.chain, chain)
        yield from dated(
            chain, RCA.Chain, cause.onset, answer.end, {RCA.hop: hop, RCA.score: decimal(cause.chain_score)}
        )
        ends = {RCA.cause: signal_iri(tenant, earlier), RCA.effect: signal_iri(tenant, later)}
        yield from dated(hop, RCA.Hop, later.onset, answer.end, {RCA.position: Literal(position), **ends})


ENRICHER = Enricher(
    name="hypotheses",
    description="The leading causes of each stretch of trouble, with their evidence and causal chains.",
    inputs=(Input(hourly.DATASET).main(),),
    facts=facts,
)
