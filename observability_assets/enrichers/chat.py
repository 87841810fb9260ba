"""What people said, sorted by what each message does and by its tone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pyoxigraph import Triple

from observability_assets.enrichers import chat_links
from observability_assets.enrichers.conversations import Message, messages_in
from observability_assets.enrichers.enricher import Enricher
from observability_assets.enrichers.surroundings import CONSULTED
from observability_assets.graph.facts import authored, dated, linked
from observability_assets.identity.directory import directory_of
from observability_assets.identity.linking import Link
from ontology.vocabulary import SLACK
from resources.lake.partition import Partition
from resources.lake.tenant import Tenant


def facts(tenant: Tenant, partition: Partition) -> Iterator[Triple]:
    directory, messages = directory_of(tenant), list(messages_in(tenant, partition))
    readings = {} if "model" in tenant.settings.switched_off else chat_links.stored(partition)
    by_model = {message.iri: message for message in _read_by_model(messages, readings)}
    for message in (by_model.get(each.iri, each) for each in messages):
        row, labels = message.row, {SLACK.category: message.category, SLACK.sentiment: message.sentiment}
        about = {SLACK.text: row["message"], SLACK.channel: row["channel"], **labels}
        yield from dated(message.iri, SLACK.Message, row["time"], row["time"], about)
        yield from linked(directory, message.iri, message.link, row["message"])
        yield from authored(directory, message.iri, row["author"])


def _read_by_model(messages: Sequence[Message], readings: Mapping[str, chat_links.Reading]) -> Iterator[Message]:
    for talk in chat_links.left_open(messages):
        link = None
        for message in talk:
            if reading := readings.get(message.iri.value):
                link = Link((reading.entity,), "model")
                yield replace(message, link=link, category=reading.category, sentiment=reading.sentiment)
            elif link:
                yield replace(message, link=link)


ENRICHER = Enricher(
    name="chat",
    description="Each message with its category, its tone and the components that it is about.",
    needs=("chat", chat_links.DATASET),
    facts=facts,
    consults=("alerts", *CONSULTED),
)
