"""The changes, commits, alerts and chat around a window, as the graph knew them at its end."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby

from observability_assets.detection.signal import Component
from observability_assets.investigation.evidence.view import Item, Source, note
from observability_assets.ranking.answer import Answer
from observability_assets.ranking.change_history import Change
from observability_assets.ranking.inert_changes import is_inert
from observability_assets.ranking.thresholds import STALE_CHANGE
from observability_assets.ranking.window import Findings
from resources.config.clock import HOUR, MINUTE, Window, iso, parse_time
from resources.graph.named import graphs_of
from resources.graph.store import GraphStore
from resources.lake.database import named_text
from resources.lake.reader import Reader

LOOK_BACK = {"changes": timedelta(hours=72), "alerts": 2 * HOUR, "chat": 2 * HOUR}
SOURCES: dict[str, Source] = {"commit": "code", "alert": "alerts", "chat": "chat"}
# On these rungs a link is a guess, so the message is no testimony about the component.
GUESSED = ("correlation", "model")


@dataclass(frozen=True)
class Entry:
    iri: str
    kind: str
    at: datetime
    text: str
    about: list[str]
    rung: str
    # The commit that a change ships, when an alert resolved, or a message's category.
    detail: str


def record_items(reader: Reader, found: Findings, answer: Answer) -> Iterator[Item]:
    """Those about a suspect first, and otherwise the newest."""
    entries = [entry for table in LOOK_BACK for entry in _entries(reader, table, found, answer)]
    entries = sorted([*entries, *_inferred(found)], key=lambda entry: entry.at, reverse=True)
    onsets = {cause.owner: cause.onset for cause in answer.causes}
    weighed = {each.subject: key for key, each in answer.evidence.items() if each.detector == "change"}
    shipped: dict[str, list[str]] = {}
    for entry in entries:
        shipped.setdefault(entry.detail, []).extend(entry.about)
    items = []
    for entry in entries:
        source = SOURCES.get(entry.kind, "changes")
        about = list(dict.fromkeys(shipped.get(entry.iri) or entry.about))
        leads = [onsets[name] - entry.at for name in about if name in onsets]
        key = weighed.get(entry.iri) or f"{source}-{hashlib.sha256(entry.iri.encode()).hexdigest()[:12]}"
        place = Component(about[0], found.service_of(about[0])) if about else None
        kind = "change" if source in ("changes", "code") else entry.kind
        remark = source == "chat" and entry.detail != "question" and entry.rung not in GUESSED
        is_live = not all(is_inert(entry.kind, entry.text, name) for name in about) or entry.iri in weighed
        went_live = (source == "changes" and is_live) or entry.iri in shipped
        items.append(
            Item(
                source=source,
                key=key,
                evidence=answer.evidence.get(key) or note(kind, _summary(entry), entry.at, place, entry.iri),
                about=about,
                commit={"code": entry.iri, "changes": entry.detail}.get(source, ""),
                reasons=["change"] if went_live and any(lead > -MINUTE for lead in leads) else [],
                is_testimony=(source == "code" and entry.iri in weighed)
                or (remark and any(lead < STALE_CHANGE for lead in leads)),
            )
        )
    yield from sorted(items, key=lambda item: (item.key not in answer.evidence, onsets.keys().isdisjoint(item.about)))


def _entries(reader: Reader, table: str, found: Findings, answer: Answer) -> Iterator[Entry]:
    period = Window(answer.start - LOOK_BACK[table], answer.end)
    if table in reader.settings.switched_off:
        return
    rows = GraphStore(graphs_of(reader, table, period.hours()), answer.end).rows(named_text(__package__, "record.rq"))
    for iri, group in groupby(rows, key=lambda row: row[0]):
        (_, kind, at, text, _, rung, detail), *_ = links = list(group)
        about = [found.owner_of(found.spelling.get(row[4], row[4])) for row in links if row[4]]
        if parse_time(at) >= period.start:
            yield Entry(iri, kind, parse_time(at), text, about, rung, detail)


def _inferred(found: Findings) -> Iterator[Entry]:
    """The changes that telemetry shows and nobody recorded."""
    about: dict[Change, list[str]] = {}
    for name, changes in sorted(found.context.changes.changes.items()) if found.context.changes else ():
        for change in (each for each in changes if not each.is_recorded):
            about.setdefault(change, []).append(name)
    return (Entry(each.iri, each.kind, each.at, each.summary, names, "", "") for each, names in about.items())


def _summary(entry: Entry) -> str:
    if entry.kind == "alert":
        return f"alert {entry.text}" + (f" (resolved {iso(parse_time(entry.detail))})" if entry.detail else "")
    if entry.kind == "commit":
        return f"commit {entry.iri.rsplit('/', 1)[-1][:7]}: {entry.text}"
    return f"{entry.kind}: {entry.text}"
