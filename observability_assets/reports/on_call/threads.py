"""One Slack thread for each incident. Its first message is kept up to date, and each turn of events is a reply."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from pydantic import BaseModel, TypeAdapter

from observability_assets.datasets.declaration import Metadata
from observability_assets.datasets.versions import hashed
from observability_assets.feedback.standing import Standings
from observability_assets.incidents import register
from observability_assets.reports import notifying
from observability_assets.reports.on_call import blocks
from observability_assets.reports.on_call.summary import Summary, is_followed, summary_of
from observability_assets.reports.on_call.updating import make_all
from resources.config.on_call_settings import Slack
from resources.lake.reader import Reader
from resources.lake.tenant import Tenant
from resources.on_call import slack

DATASET = "slack_threads"
# Slack's clock may be behind ours.
MAX_SKEW_SECONDS = 300
# The message can never be changed again.
_GONE = ("message_not_found", "cant_update_message", "edit_window_closed", "is_inactive", "channel_not_found")
_AS_TEXT = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


class Told(BaseModel, frozen=True):
    """What a thread's readers have been told. A change to it is worth a reply."""

    answer: str = ""
    status: str = ""
    # The incidents whose threads now lead to this one, or the one that this one leads to.
    absorbed: list[str] = []
    part_of: str | None = None


class Thread(BaseModel, frozen=True):
    channel: str
    # Empty until Slack has said that it took the message, which was first tried at `tried`.
    ts: str = ""
    tried: float
    # A hash of its first message.
    shown: str = ""
    told: Told


@dataclass(frozen=True)
class Update:
    """How a thread should be. `key` is the id that its incident had when it began."""

    key: str
    message: blocks.Json
    told: Told
    headline: str = ""
    # The key of the thread that goes on in its place.
    leads_to: str | None = None


_THREADS = TypeAdapter(dict[str, Thread])


def stored(reader: Reader) -> dict[str, Thread]:
    path = reader.file(DATASET)
    return _THREADS.validate_json(path.read_bytes()) if path else {}


def due(reader: Reader) -> list[Update]:
    if not reader.settings.slack:
        return []
    threads = stored(reader)
    return [
        each
        for each in _wanted(reader, threads)
        if not (thread := threads.get(each.key)) or (thread.shown, thread.told) != (hashed(each.message), each.told)
    ]


def update(tenant: Tenant) -> Metadata:
    if not (settings := tenant.settings.slack):
        return {"outcome": "the tenant has no slack section"}
    with tenant.undated.locked(DATASET):
        updates = due(tenant)
        make_all(partial(_make, tenant, settings, each) for each in updates)
    return {"threads updated": len(updates)}


def _wanted(reader: Reader, threads: dict[str, Thread]) -> Iterator[Update]:
    incidents, standings, now = register.stored(reader), Standings(reader), datetime.now(UTC)
    for incident in reversed(incidents):
        # Of several, the oldest that is still in use goes on.
        own = [each for each in incident.ids if each in threads]
        own.sort(key=lambda key: (not threads[key].ts, bool(threads[key].told.part_of), threads[key].tried))
        if not own and incident.last_seen < now - notifying.HISTORY:
            continue
        standing = standings.of(incident)
        if is_followed(incident, standing, now) and (summary := summary_of(reader, incident, standing)):
            yield from _of_incident(reader.name, summary, own or [incident.id])
    listed = {name for incident in incidents for name in incident.ids}
    for key in sorted(threads.keys() - listed):
        text = f"{key} is no longer an incident, after late data or a change to the settings."
        yield Update(key, blocks.notice(text), Told(status="withdrawn"), text)


def _of_incident(tenant: str, summary: Summary, keys: list[str]) -> Iterator[Update]:
    incident, (main, *others) = summary.incident, keys
    told = Told(answer=summary.answer, status=incident.status_summary, absorbed=sorted(others))
    headline = summary.headline if summary.is_concluded else f"The answer has changed. {summary.headline}"
    yield Update(main, blocks.incident_message(tenant, summary), told, headline)
    for key in others:
        text = f"This was merged with another incident, and goes on as {incident.id} in another thread."
        yield Update(key, blocks.notice(text), Told(part_of=main), text, leads_to=main)


def _make(tenant: Tenant, settings: Slack, wanted: Update) -> None:
    """Each step is stored once Slack has taken it, so that a failure repeats none."""
    thread = stored(tenant).get(wanted.key)
    if thread and not thread.ts:
        thread = _found(tenant, settings, wanted.key, thread)
    if thread and thread.shown != hashed(wanted.message):
        thread = _edited(tenant, settings, wanted, thread)
    if not thread and wanted.told.answer:
        _start(tenant, settings, wanted)
    elif thread and thread.told != wanted.told:
        if news := " ".join(_news(thread.told, wanted)):
            reply = {"channel": thread.channel, "thread_ts": thread.ts, **blocks.notice(news)}
            slack.call(settings, "chat.postMessage", **reply, **_AS_TEXT)
        _store(tenant, wanted.key, thread.model_copy(update={"told": wanted.told}))


def _start(tenant: Tenant, settings: Slack, wanted: Update) -> None:
    thread = Thread(channel=settings.channel, tried=time.time(), told=wanted.told)
    # If Slack's reply is lost, this says that the message may be there.
    _store(tenant, wanted.key, thread)
    try:
        posted = slack.call(settings, "chat.postMessage", channel=thread.channel, **wanted.message, **_AS_TEXT)
    except slack.Refused:
        _store(tenant, wanted.key, None)
        raise
    _store(tenant, wanted.key, thread.model_copy(update={"ts": posted["ts"], "shown": hashed(wanted.message)}))
    tenant.journal.incident_changed(wanted.key, "posted to Slack", channel=thread.channel)


def _found(tenant: Tenant, settings: Slack, key: str, thread: Thread) -> Thread | None:
    """If the channel may not be read, a second message is better than none."""
    marker, ts = blocks.marker(tenant.name, key), None
    try:
        messages = slack.messages_since(settings, thread.channel, thread.tried - MAX_SKEW_SECONDS)
        ts = next((each["ts"] for each in messages if (each.get("blocks") or [{}])[0].get("block_id") == marker), None)
    except slack.Refused as refusal:
        tenant.journal.failure("a Slack message could not be looked for", refusal)
    return _store(tenant, key, thread.model_copy(update={"ts": ts}) if ts else None)


def _edited(tenant: Tenant, settings: Slack, wanted: Update, thread: Thread) -> Thread | None:
    message = wanted.message
    if wanted.leads_to and (main := stored(tenant).get(wanted.leads_to)) and main.ts:
        # Somebody may have deleted that message. This one must lose its buttons all the same.
        with suppress(slack.Refused):
            link = slack.call(settings, "chat.getPermalink", channel=main.channel, message_ts=main.ts)["permalink"]
            message = blocks.notice(wanted.headline, link)
    try:
        slack.call(settings, "chat.update", channel=thread.channel, ts=thread.ts, **message)
    except slack.Refused as refusal:
        if refusal.code not in _GONE:
            raise
        return _store(tenant, wanted.key, None)
    return _store(tenant, wanted.key, thread.model_copy(update={"shown": hashed(wanted.message)}))


def _news(before: Told, wanted: Update) -> Iterator[str]:
    """An edit notifies nobody, and a reply does."""
    now = wanted.told
    if not now.answer:
        yield wanted.headline
        return
    if not before.answer:
        yield "This is an incident of its own again."
        return
    if joined := sorted({*now.absorbed} - {*before.absorbed}):
        yield f"The thread of {', '.join(joined)} now goes on here, as it is the same incident."
    if now.answer != before.answer:
        yield wanted.headline
    if now.status != before.status:
        yield "The incident is open again." if now.status == "open" else f"The incident is {now.status}."


def _store(tenant: Tenant, key: str, thread: Thread | None) -> Thread | None:
    threads = {name: each for name, each in (stored(tenant) | {key: thread}).items() if each}
    tenant.undated.publish_text(DATASET, _THREADS.dump_json(threads).decode(), ".json", len(threads))
    return thread
