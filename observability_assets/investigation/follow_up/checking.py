"""Checks a model's reply to a question, and writes the answer from the evidence's own words. No model is asked here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import get_args

from pydantic import BaseModel

from observability_assets.detection.wording import first_few
from observability_assets.investigation.evidence.record import LOOK_BACK
from observability_assets.investigation.evidence.view import MAX_OF_A_SOURCE, Item, Source, View
from observability_assets.investigation.follow_up.log import CheckedAnswer, Citation, Kind
from resources.config.clock import HOUR
from resources.llm.messages import Json
from resources.llm.structured import MALFORMED, Invalid, one_of, schema_of

MAX_CITED = 8
Given = Mapping[str, Item]


@dataclass(frozen=True)
class Topic:
    """Something that the evidence may have none of."""

    sources: tuple[Source, ...]
    # What is absent, up to a component's name.
    words: str
    # The gaps in coverage that could hide one.
    gaps: tuple[str, ...]
    look_back: timedelta | None = None


_RECORD = "operations record"
TOPICS = {
    "signals": Topic(
        ("metrics", "traces", "logs", "kubernetes"), "signal on", ("spans", "logs", "metrics", "kubernetes", "signals")
    ),
    "changes": Topic(("changes", "code"), "change or commit on", ("changes", _RECORD), LOOK_BACK["changes"]),
    "alerts": Topic(("alerts",), "alert on", ("alerts", _RECORD), LOOK_BACK["alerts"]),
    "chat": Topic(("chat",), "chat message that is linked to", ("chat", _RECORD), LOOK_BACK["chat"]),
    "owners": Topic(("owners",), "owner for", ("surroundings",)),
}
# These rows have a time only because every row must.
UNDATED: tuple[Source, ...] = ("owners", "neighbours", "knowledge", "gaps")


class Selection(BaseModel, frozen=True):
    """All that a model can say. It has no field for prose, since prose cannot be checked."""

    answer: Kind
    evidence: list[str] = []
    # For `none`: what there is none of, and where.
    topic: str | None = None
    component: str | None = None


def schema_for(given: Given) -> Json:
    """A component is any text, since there may be thousands."""
    ids = {"items": one_of(given), "maxItems": MAX_CITED} if given else {"items": {"type": "string"}, "maxItems": 0}
    return schema_of(
        answer=one_of(get_args(Kind)),
        evidence={"type": "array", **ids},
        topic={"anyOf": [one_of(TOPICS), {"type": "null"}]},
        component={"anyOf": [{"type": "string"}, {"type": "null"}]},
    )


def components_in(view: View) -> dict[str, str]:
    """Each with its service or node. One that sends no telemetry may still have changes or alerts."""
    return {**{name: name for item in view.items for name in item.about}, **view.components}


def check(selection: Selection, view: View, given: Given) -> CheckedAnswer:
    if not given.keys() >= set(selection.evidence):
        raise Invalid("unseen_id", "An id is cited that was not given.")
    if selection.answer == "unknown":
        return CheckedAnswer(kind="unknown", text="The evidence does not say.", citations=[])
    if selection.answer == "none":
        return _absence(selection, view)
    cited = [given[name] for name in dict.fromkeys(selection.evidence)]
    if not cited:
        raise Invalid("no_evidence", 'No evidence is cited. If no row answers the question, answer "unknown".')
    if len(cited) > MAX_CITED:
        raise Invalid(MALFORMED, f"Cite at most {MAX_CITED} rows.")
    if selection.answer == "first":
        return _first(cited, view)
    return CheckedAnswer(kind="rows", text="The evidence has this:", citations=_citations(cited, view))


def _first(cited: list[Item], view: View) -> CheckedAnswer:
    """It is held against every signal, given or not. Those that began with it are told too."""
    signals = [item for item in view.items if item.is_signal]
    if not (earliest := min((item for item in cited if item.is_signal), key=lambda i: i.evidence.onset, default=None)):
        raise Invalid("no_evidence", "No metric, trace, log or Kubernetes signal is cited.")
    name, began = earliest.about[0], earliest.evidence.onset
    for where, among in (("", signals), (f" on {name}", [item for item in signals if name in item.about])):
        if all(item.evidence.onset >= began for item in among):
            tied = [earliest, *(item for item in among if item.evidence.onset == began and item != earliest)]
            text = f"The earliest signal{where} in the evidence is this:"
            if tied[1:]:
                some = f", among them these {MAX_CITED}" if tied[MAX_CITED:] else ""
                text = f"The {len(tied)} earliest signals{where} in the evidence began at the same time{some}:"
            return CheckedAnswer(kind="first", text=text, citations=_citations(tied[:MAX_CITED], view))
    raise Invalid("not_first", "That component has an earlier signal than the one cited.")


def _absence(selection: Selection, view: View) -> CheckedAnswer:
    """It is held against all of the evidence, and is told with the gaps in what was looked at."""
    if not (topic := TOPICS.get(selection.topic or "")):
        raise Invalid(MALFORMED, f"The topic must be one of {', '.join(TOPICS)}.")
    if not (name := components_in(view).get(selection.component or "")):
        raise Invalid("unknown_component", "The component is not one that the evidence names.")
    if view.of(*topic.sources, about=name):
        raise Invalid("not_absent", "The evidence does have such rows on that component.")
    if any(len(view.of(source)) >= MAX_OF_A_SOURCE for source in topic.sources if source != "owners"):
        raise Invalid("not_absent", 'Some such rows were left out of the evidence, so answer "unknown".')
    period = f", from {topic.look_back // HOUR} hours before the window to its end" if topic.look_back else ""
    keys = {f"gap-{source}" for source in topic.gaps}
    gaps = [item for item in view.of("gaps") if item.key in keys]
    text = f"The evidence has no {topic.words} {name}{period}." + (" But not everything was seen:" if gaps else "")
    return CheckedAnswer(kind="none", text=text, citations=_citations(gaps, view))


def _citations(items: Iterable[Item], view: View) -> list[Citation]:
    return [
        Citation(key=item.key, source=item.source, text=_told(item, view), evidence=item.evidence)
        for item in sorted(items, key=lambda item: (item.source in UNDATED, item.evidence.onset))
    ]


def _told(item: Item, view: View) -> str:
    at, summary = item.evidence.onset, item.evidence.summary
    if item.source in ("owners", "neighbours"):
        return f"{item.about[0]} {summary}"
    if item.source in UNDATED:
        return summary.removesuffix(": ")
    when = f"{at:%H:%M:%S}" if at.date() == view.end.date() else f"{at:%Y-%m-%d %H:%M:%S}"
    return f"{when} {first_few(item.about)}: {summary}" if item.about else f"{when} {summary}"
