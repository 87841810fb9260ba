"""An incident's verified hypotheses, as facts. They pass the same gate as any others."""

from collections.abc import Iterator

from pyoxigraph import NamedNode, Triple

from observability_assets.enrichers.signals import describe_signal, signal_iri
from observability_assets.graph import delta
from observability_assets.graph.facts import About, component_iri, dated, describe
from observability_assets.identity.directory import directory_of
from observability_assets.investigation.bundle import DATASET, Bundle
from observability_assets.ranking.answer import Answer
from ontology.iri import mint
from ontology.vocabulary import RCA, decimal
from resources.config.clock import HOUR, floor, iso
from resources.lake.tenant import Tenant

CITED_AS = {"changes": RCA.change, "code": RCA.change, "alerts": RCA.cites, "chat": RCA.cites}


def load(tenant: Tenant, bundle: Bundle, answer: Answer) -> str | None:
    """Replaces those of the incident's last investigation. Returns the first violation, if the gate refuses them."""
    name = f"investigation-{bundle.incident}"
    partition = tenant.partition(floor(bundle.answer.causes[0].onset, HOUR))
    inputs = [path] if (path := tenant.incident(bundle.incident).file(DATASET)) else []
    with partition.locked():
        delta.write(name, partition, _facts(tenant, bundle, answer), inputs)
        verdict = delta.judge(name, tenant, partition)
        if verdict and not verdict.passed:
            return f"the hypotheses failed the SHACL check: {verdict.violations[0]}"
        delta.load(name, tenant, partition)
    return None


def _facts(tenant: Tenant, bundle: Bundle, answer: Answer) -> Iterator[Triple]:
    directory, items = directory_of(tenant), {item.key: item for item in bundle.view.items}
    chances = {cause.owner: cause.probability for cause in answer.causes}
    for number, each in enumerate(answer.hypotheses, 1):
        iri = mint(tenant.name, "hypothesis", bundle.incident, iso(answer.end), str(number))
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
            yield Triple(iri, predicate, signal_iri(tenant.name, signal))
        yield from (
            Triple(iri, CITED_AS[item.source], NamedNode(item.evidence.subject))
            for item in cited
            if item.source in CITED_AS
        )
