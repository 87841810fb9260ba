"""What people said, sorted by what each message does and by its tone."""

import re
from collections.abc import Iterator, Mapping

from pyoxigraph import Triple

from observability_assets.enrichers.enricher import Enricher
from observability_assets.enrichers.surroundings import CONSULTED, ladder_for, rows_of
from observability_assets.graph.facts import authored, dated, event_iri, linked
from observability_assets.identity.directory import directory_of
from observability_assets.identity.linking import Line
from ontology.vocabulary import SLACK
from resources.clock import HOUR
from resources.lake import Tenant
from resources.partition import Partition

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


def first_match(patterns: Mapping[str, str], text: str) -> str:
    return next(name for name, pattern in patterns.items() if re.search(pattern, text.lower()))


def facts(tenant: Tenant, partition: Partition) -> Iterator[Triple]:
    directory, alert_ladder = directory_of(tenant), ladder_for(tenant, partition)
    alerting = [
        (entity, row["known_at"])
        for row in rows_of(tenant, "alerts", [partition.hour - HOUR, partition.hour])
        for entity in alert_ladder.link(Line(row["known_at"], row["summary"] or "", row["component"])).entities[:1]
    ]
    ladder = ladder_for(tenant, partition, trouble=alerting)
    for row in rows_of(tenant, "chat", [partition.hour]):
        text, iri = (
            row["message"],
            event_iri(directory, "message", row["time"], row["channel"], row["author"], row["message"]),
        )
        category, sentiment = first_match(CATEGORIES, text), first_match(SENTIMENTS, text)
        about = {SLACK.text: text, SLACK.channel: row["channel"], SLACK.category: category, SLACK.sentiment: sentiment}
        thread = (f"{row['channel']} {row['thread']}",) if row["thread"] else ()
        link = ladder.link(Line(row["time"], text, keys=thread, topical=category in ("incident", "decision")))
        yield from dated(iri, SLACK.Message, row["time"], row["time"], about)
        yield from linked(directory, iri, link, text)
        yield from authored(directory, iri, row["author"])


ENRICHER = Enricher(
    name="chat",
    description="Each message with its category, its tone and the components that it is about.",
    needs=("chat",),
    facts=facts,
    consults=("alerts", *CONSULTED),
)
