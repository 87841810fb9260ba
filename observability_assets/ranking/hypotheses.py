"""An hour's leading causes and their chains, as facts."""

from collections.abc import Iterator
from itertools import pairwise

from pyoxigraph import Literal, NamedNode, Triple

from observability_assets.enrichers.enricher import Enricher
from observability_assets.enrichers.signals import describe_signal, signal_iri
from observability_assets.graph.facts import component_iri, dated, describe
from observability_assets.ranking import hourly
from observability_assets.ranking.answer import Answer
from observability_assets.signals.signal import Component
from ontology.iri import mint
from ontology.vocabulary import RCA, decimal
from resources.clock import iso
from resources.lake import Tenant
from resources.partition import Partition

CAUSES_KEPT = 3


def facts(tenant: Tenant, partition: Partition) -> Iterator[Triple]:
    for answer in hourly.read(partition):
        for place in range(min(len(answer.causes), CAUSES_KEPT)):
            yield from _hypothesis(tenant.name, answer, place)


def _hypothesis(tenant: str, answer: Answer, place: int) -> Iterator[Triple]:
    cause, name = answer.causes[place], (iso(answer.end), str(place + 1))
    signals = {key: answer.evidence[key].signal(answer.end) for key in (*cause.evidence, *cause.chain)}
    suspect, hypothesis = Component(cause.component, cause.service), mint(tenant, "hypothesis", *name)
    yield from describe(tenant, suspect)
    about: dict[NamedNode, NamedNode | Literal] = {
        RCA.suspect: component_iri(tenant, suspect),
        RCA.reason: Literal(cause.reason),
        RCA.rank: Literal(place + 1),
        RCA.score: decimal(cause.score),
        RCA.probability: decimal(cause.probability),
    }
    yield from dated(hypothesis, RCA.Hypothesis, cause.onset, answer.end, about)
    for signal in signals.values():
        yield from describe_signal(tenant, signal)
    for key in cause.evidence:
        yield Triple(hypothesis, RCA.evidence, signal_iri(tenant, signals[key]))
    for position, (earlier, later) in enumerate(pairwise(signals[key] for key in cause.chain), 1):
        hop = mint(tenant, "hop", *name, str(position))
        yield Triple(hypothesis, RCA.hop, hop)
        ends = {RCA.cause: signal_iri(tenant, earlier), RCA.effect: signal_iri(tenant, later)}
        yield from dated(hop, RCA.Hop, later.onset, answer.end, {RCA.position: Literal(position), **ends})


ENRICHER = Enricher(
    name="hypotheses",
    description="The leading causes of each stretch of trouble, with their evidence and causal chains.",
    needs=(hourly.DATASET,),
    facts=facts,
)
