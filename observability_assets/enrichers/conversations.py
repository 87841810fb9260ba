"""An hour's chat as far as code can read it: what each message does, its tone, and what it is about."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from pyoxigraph import NamedNode

from observability_assets.datasets.declaration import Input
from observability_assets.enrichers.surroundings import SIGHTED, Row, ladder_for, rows_of
from observability_assets.graph.facts import event_iri
from observability_assets.identity.directory import Entity, directory_of
from observability_assets.identity.linking import Line, Link
from resources.config.clock import HOUR
from resources.lake.reader import Reader

# The first match wins, and the last matches anything.
CATEGORIES = {
    "decision": r"\b(let'?s|decid\w+|decision|agreed|go ahead"
    r"|(i|we)('ll| will|'m going to|'re going to)|rolling (it )?back)\b",
    "incident": r"\b(down|outage|incident|firing|pag(e|ed|ing)|alert\w*|errors?"
    r"|5xx|5\d\ds?|fail\w*|broken|critical|time ?outs?|slow)\b",
    "question": r"\?\s*$|^(who|what|why|how|is|are|can|does|did|any(one|body))\b",
    "discussion": r"",
}
SENTIMENTS = {
    "urgent": r"\b(urgent\w*|asap|emergency|critical|sev ?[01]|p[01]|outage|right now|help)\b|#page|!!",
    "positive": r"\b(thanks?|thx|great|nice|(?<!not )(fixed|resolved|recover\w+|looks good|back to normal))\b",
    "negative": r"\b(down|broken|bad|worse|fail\w*|errors?|ugh|stuck|slow|not (fixed|resolved|working))\b",
    "neutral": r"",
}
# These read as being about whatever is going wrong.
TOPICAL = ("incident", "decision")
# What `messages_in` reads, beside the catalogue.
MESSAGES = (Input("chat").main(), Input("alerts").hours(1), *SIGHTED)
MAX_PAUSE = timedelta(minutes=10)


def first_match(patterns: Mapping[str, str], text: str) -> str:
    return next(name for name, pattern in patterns.items() if re.search(pattern, text.lower()))


@dataclass(frozen=True)
class Message:
    iri: NamedNode
    row: Row
    category: str
    sentiment: str
    link: Link


def alerting(reader: Reader, hour: datetime) -> list[tuple[Entity, datetime]]:
    ladder = ladder_for(reader, hour)
    return [
        (entity, row["known_at"])
        for row in rows_of(reader, "alerts", [hour - HOUR, hour])
        for entity in ladder.link(Line(row["known_at"], row["summary"] or "", row["component"])).entities[:1]
    ]


def messages_in(reader: Reader, hour: datetime) -> Iterator[Message]:
    directory, ladder = directory_of(reader), ladder_for(reader, hour, trouble=alerting(reader, hour))
    for row in rows_of(reader, "chat", [hour]):
        text = row["message"]
        category, sentiment = first_match(CATEGORIES, text), first_match(SENTIMENTS, text)
        thread = (f"{row['channel']} {row['thread']}",) if row["thread"] else ()
        link = ladder.link(Line(row["time"], text, keys=thread, topical=category in TOPICAL))
        iri = event_iri(directory, "message", row["time"], row["channel"], row["author"], text)
        yield Message(iri, row, category, sentiment, link)


def conversations(messages: Sequence[Message]) -> list[list[Message]]:
    """A thread, or a channel's other messages up to a pause."""
    found: list[list[Message]] = []
    latest: dict[tuple[str, str], list[Message]] = {}
    for message in messages:
        row = message.row
        ongoing = latest.get(place := (row["channel"], row["thread"]))
        if not ongoing or (not row["thread"] and row["time"] - ongoing[-1].row["time"] > MAX_PAUSE):
            found.append(ongoing := [])
            latest[place] = ongoing
        ongoing.append(message)
    return found
