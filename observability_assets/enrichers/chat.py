"""What people said, sorted by what each message does and by its tone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pyoxigraph import Triple

from observability_assets.datasets.declaration import Input
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers import chat_links
from observability_assets.enrichers.conversations import MESSAGES, Message, messages_in
from observability_assets.enrichers.enricher import Enricher
from observability_assets.graph.facts import authored, dated, linked
from observability_assets.identity.directory import directory_of
from observability_assets.identity.linking import Link
from observability_assets.identity.pods import POD_NAMING
from ontology.vocabulary import SLACK


def facts(inputs: Inputs) -> Iterator[Triple]:
    directory, messages = directory_of(inputs), list(messages_in(inputs, inputs.hour))
    readings = {} if "model" in inputs.settings.switched_off else chat_links.stored(inputs, inputs.hour)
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
    inputs=(*MESSAGES, Input(chat_links.DATASET).snapshot()),
    settings=POD_NAMING,
    facts=facts,
)
