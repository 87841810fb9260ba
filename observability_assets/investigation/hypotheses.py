"""An incident's verified hypotheses, as facts. They pass the same gate as any others."""

from collections.abc import Iterator

from pyoxigraph import NamedNode, Triple

from observability_assets.enrichers.signals import describe_signal, signal_iri
from observability_assets.graph.context import violations_in
from observability_assets.graph.facts import About, component_iri, dated, describe
from observability_assets.graph.gate import context_files
from observability_assets.identity.directory import directory_of
from observability_assets.investigation.bundle import Bundle
from observability_assets.ranking.answer import Answer
from ontology.iri import mint
from ontology.vocabulary import RCA, decimal
from resources.config.clock import iso
from resources.config.errors import InputError
from resources.lake.reader import Reader

CITED_AS = {"changes": RCA.change, "code": RCA.change, "alerts": RCA.cites, "chat": RCA.cites}


def first_violation(reader: Reader, bundle: Bundle, answer: Answer) -> str | None:
    """What the gate will not load is not shown either, so the investigation asks it first."""
    triples = "".join(f"{triple} .\n" for triple in facts(reader, bundle, answer))
    found = violations_in(triples, context_files(reader))
    return f"the hypotheses failed the SHACL check: {found[0]}" if found else None


def facts(reader: Reader, bundle: Bundle, answer: Answer) -> Iterator[Triple]:
    directory, items = directory_of(reader), {item.key: item for item in bundle.view.items}
    chances = {cause.owner: cause.probability for cause in answer.causes}
    for number, each in enumerate(answer.hypotheses, 1):
        iri = mint(reader.name, "hypothesis", bundle.incident, iso(answer.end), str(number))
        if not items.keys() >= set(each.evidence):
            raise InputError(f"{bundle.incident} has newer evidence; materialize its investigation first")
        cited = [items[key] for key in each.evidence]
        signals = [item.evidence.signal(answer.end) for item in cited if item.is_signal]
        suspect = next(signal.component.owner for signal in signals if signal.component.owner.name == each.component)
        about: About = {
            RCA.suspect: component_iri(directory, suspect),
            RCA.reason: each.reason,
            RCA.probability: decimal(chances.get(each.component, 0)),
            RCA.proposedBy: each.proposed_by,
        }
        yield from describe(directory, suspect)
        yield from dated(iri, RCA.Hypothesis, each.onset, answer.end, about)
        for signal in signals:
            yield from describe_signal(directory, signal)
            predicate = RCA.evidence if signal.component.owner == suspect else RCA.cites
            yield Triple(iri, predicate, signal_iri(reader.name, signal))
        yield from (
            Triple(iri, CITED_AS[item.source], NamedNode(item.evidence.subject))
            for item in cited
            if item.source in CITED_AS
        )
