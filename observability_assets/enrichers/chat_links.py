"""The ladder's last rung: a model picks among known components, for conversations that nothing else could link."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from pydantic import BaseModel, TypeAdapter
from rapidfuzz import fuzz, process

from observability_assets.datasets.declaration import Output
from observability_assets.datasets.inputs import Inputs
from observability_assets.enrichers.conversations import TOPICAL, Message, alerting, conversations, messages_in
from observability_assets.enrichers.known_names import known_names
from observability_assets.enrichers.surroundings import ladder_for
from observability_assets.identity.directory import Entity
from observability_assets.identity.linking import Ladder
from ontology.closed_lists import allowed
from ontology.vocabulary import SLACK
from resources.config.clock import MINUTE, Window, iso
from resources.lake.reader import Reader
from resources.llm.gateway import Account
from resources.llm.messages import ModelFailure, Reply, Request, said
from resources.llm.structured import Invalid, ask_for, one_of, parse, prompt, schema_of

DATASET = "chat_links"
CONVERSATIONS_AN_HOUR = 10
LINES_SHOWN = 6
MAX_LINE = 300
MAX_CANDIDATES = 30
NONE = "none"


class Reading(BaseModel, frozen=True):
    """Of one message. It links the rest of its conversation too."""

    entity: Entity
    category: str
    sentiment: str


class _Pick(BaseModel):
    component: str
    category: str
    sentiment: str


_READINGS = TypeAdapter(dict[str, Reading])


def stored(reader: Reader, hour: datetime) -> dict[str, Reading]:
    """By the message's IRI."""
    path = reader.file(DATASET, hour)
    return _READINGS.validate_json(path.read_bytes()) if path else {}


def left_open(messages: Sequence[Message]) -> list[list[Message]]:
    return [talk for talk in conversations(messages) if not any(message.link.entities for message in talk)]


def build(inputs: Inputs) -> Output:
    """What was linked before stays, and a failure leaves the rest open."""
    if "chat" in inputs.settings.switched_off or not inputs.model:
        return Output(keep=True, metadata={"note": "there is no model, or chat is switched off"})
    hour, problem = inputs.hour, ""
    readings = stored(inputs, hour)
    openings = [_opening(talk) for talk in left_open(list(messages_in(inputs, hour)))]
    ladder, trouble = ladder_for(inputs, hour), alerting(inputs, hour)
    account = inputs.model.account(f"chat {iso(hour)}")
    with inputs.journal.span("link chat", {"ontoscope.hour": iso(hour)}):
        for lines in sorted(openings, key=lambda lines: lines[-1].category not in TOPICAL)[:CONVERSATIONS_AN_HOUR]:
            key, candidates = lines[-1].iri.value, _candidates(lines, ladder, trouble)
            try:
                if key not in readings and candidates and (reading := _ask(account, lines, candidates)):
                    readings[key] = reading
            except ModelFailure as failure:
                problem = str(failure)
                if failure.cause not in ("invalid_replies", "declined"):
                    break
    linked = sum(lines[-1].iri.value in readings for lines in openings)
    return Output(readings or None, metadata={"left_open": len(openings), "linked": linked, "problem": problem})


def _opening(talk: Sequence[Message]) -> Sequence[Message]:
    """Up to the first line about trouble. No line is linked by what was said after it."""
    last = next((n for n, message in enumerate(talk) if message.category in TOPICAL), min(len(talk), LINES_SHOWN) - 1)
    return talk[: last + 1][-LINES_SHOWN:]


def _candidates(
    lines: Sequence[Message], ladder: Ladder, trouble: Sequence[tuple[Entity, datetime]]
) -> dict[str, Entity]:
    """What had alerted by then, and the services whose names are most like the words."""
    at, text = lines[-1].row["time"], " ".join(line.row["message"][:MAX_LINE] for line in lines)
    services = {entity: entity.name for entity in ladder.services_at(at)}
    alike = process.extract(text, services, scorer=fuzz.partial_ratio, processor=str.casefold, limit=MAX_CANDIDATES)
    alerted = [entity for entity, since in reversed(trouble) if since <= at][: MAX_CANDIDATES // 2]
    entities = list(dict.fromkeys([*alerted, *(entity for _, _, entity in alike)]))[:MAX_CANDIDATES]
    return {f"c{number}": entity for number, entity in enumerate(entities, 1)}


def _ask(account: Account, lines: Sequence[Message], candidates: Mapping[str, Entity]) -> Reading | None:
    categories, sentiments = sorted(allowed(SLACK.category)), sorted(allowed(SLACK.sentiment))

    def accept(reply: Reply) -> Reading | None:
        pick = parse(_Pick, reply)
        if pick.component not in (NONE, *candidates):
            raise Invalid("unknown_component", "The component is not one of the ids.")
        if pick.category not in categories or pick.sentiment not in sentiments:
            raise Invalid("unknown_label", "The category or the sentiment is not in its list.")
        entity = candidates.get(pick.component)
        return Reading(entity=entity, category=pick.category, sentiment=pick.sentiment) if entity else None

    texts = [line.row["message"][:MAX_LINE] for line in lines]
    question = prompt(
        __package__, "link", candidates=candidates, texts=texts, categories=categories, sentiments=sentiments
    )
    schema = schema_of(component=one_of([NONE, *candidates]), category=one_of(categories), sentiment=one_of(sentiments))
    said_in = Window(lines[0].row["time"], lines[-1].row["time"] + MINUTE)
    names = known_names(account.tenant, said_in, (each.name for each in candidates.values()))
    return ask_for(account, Request("linker", [said("user", question)], schema, names=names), accept)
