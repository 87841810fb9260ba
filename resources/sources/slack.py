"""An unpacked Slack export: `users.json`, and a folder of `<day>.json` files for each channel."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel, ValidationError

from resources.config.errors import InputError
from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.records import Row, chunk_of, json_documents, parsed

_NOT_SAID = ("channel_join", "channel_leave", "channel_purpose", "channel_topic", "channel_name", "pinned_item")
# Where attachments and blocks keep their words, in reading order.
_PARTS = ("pretext", "title", "text", "value", "fields", "elements", "blocks")
_MAX_DEPTH = 10


class _User(BaseModel):
    id: str
    name: str
    real_name: str | None = None


class _Message(BaseModel):
    ts: str | float
    text: str | None = None
    attachments: list[dict[str, Any]] | None = None
    blocks: list[dict[str, Any]] | None = None
    bot_id: str | None = None
    bot_profile: dict[str, Any] | None = None
    username: str | None = None
    user: str | None = None
    subtype: str | None = None
    thread_ts: str | None = None


def read(path: Path, options: ReadOptions) -> Iterator[Reading]:
    days = [file for file in files_under(path, [".json"]) if re.match(r"\d{4}-\d\d-\d\d\.", file.name)]
    users = {export: _users(export, options) for export in {file.absolute().parents[1] for file in days}}
    for file in days:
        yield Reading(file, "chat", _messages(file, options, users[file.absolute().parents[1]]))


def _users(export: Path, options: ReadOptions) -> dict[str, _User]:
    files = [file for name in ("users.json", "org_users.json") if (file := export / name).exists()]
    try:
        users = [_User.model_validate(each) for file in files for _, each in json_documents(file, options.encoding)]
    except ValidationError:
        raise InputError(f"{files[0]} is not Slack's list of users: each needs an id and a name") from None
    return {user.id: user for user in users}


def _author(said: _Message, users: Mapping[str, _User]) -> str | None:
    if said.user and said.user in users:
        return users[said.user].name
    bot = said.username or (said.bot_profile or {}).get("name") or said.bot_id
    # An author's name is hidden wherever it occurs, and a bot is often named after the service that it reports on.
    return f"{bot} (bot)" if bot else said.user


def _text(said: _Message) -> str:
    is_bot = said.bot_id or said.subtype == "bot_message"
    # A person's blocks repeat their text, and their attachments are previews of links.
    if said.text and not is_bot:
        return said.text
    parts = [said.text or "", *_words(said.blocks)]
    for attachment in said.attachments or []:
        parts += list(_words(attachment)) or _words(attachment.get("fallback"))
    return "\n".join(dict.fromkeys(filter(None, parts)))


def _words(part: object, depth: int = 0) -> Iterator[str]:
    if isinstance(part, str) and part.strip():
        yield part.strip()
    elif isinstance(part, list) and depth < _MAX_DEPTH:
        yield from (text for each in part for text in _words(each, depth + 1))
    elif isinstance(part, dict) and part.get("type") != "actions":
        words = _words([part.get(key) for key in _PARTS], depth)
        yield from [" ".join(words)] if part.get("type") == "rich_text_section" else words


def _messages(file: Path, options: ReadOptions, users: Mapping[str, _User]) -> Iterator[pl.DataFrame]:
    def rows_of(said: _Message) -> Iterator[Row]:
        if said.subtype not in _NOT_SAID:
            yield {"time": said.ts, "author": _author(said, users), "message": _text(said), "thread": said.thread_ts}

    # Every way of naming somebody becomes their handle, so that they get one pseudonym.
    handles = {f"<@{user.id}>": f"@{user.name}" for user in users.values()}
    handles |= {user.real_name: f"@{user.name}" for user in users.values() if user.real_name and " " in user.real_name}
    spelt = {**handles, "&lt;": "<", "&gt;": ">", "&amp;": "&"}
    rows = (row for each in json_documents(file, options.encoding) for row in parsed(_Message, *each, rows_of))
    for chunk in chunk_of({"message": None, **row} for row in rows):
        message = pl.col("message").str.replace_all(r"<(@\w+)\|[^>]*>", "<$1>").str.replace_many(spelt)
        yield chunk.with_columns(message, channel=pl.lit(file.absolute().parent.name))
