"""An unpacked Slack export: `users.json`, and a folder of `<day>.json` files for each channel."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl
from pydantic import BaseModel, ValidationError

from resources.config.errors import InputError
from resources.sources.reading import Reading, ReadOptions, files_under
from resources.sources.records import Row, chunk_of, json_documents, parsed

_NOT_SAID = ("channel_join", "channel_leave", "channel_purpose", "channel_topic", "channel_name", "pinned_item")


class _User(BaseModel):
    id: str
    name: str
    real_name: str | None = None


class _Message(BaseModel):
    ts: str | float
    text: str = ""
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


def _messages(file: Path, options: ReadOptions, users: Mapping[str, _User]) -> Iterator[pl.DataFrame]:
    def rows_of(said: _Message) -> Iterator[Row]:
        if said.subtype not in _NOT_SAID:
            author = users[said.user].name if said.user and said.user in users else said.user
            yield {"time": said.ts, "author": author, "message": said.text, "thread": said.thread_ts}

    # Every way of naming somebody becomes their handle, so that they get one pseudonym.
    handles = {f"<@{user.id}>": f"@{user.name}" for user in users.values()}
    handles |= {user.real_name: f"@{user.name}" for user in users.values() if user.real_name and " " in user.real_name}
    spelt = {**handles, "&lt;": "<", "&gt;": ">", "&amp;": "&"}
    rows = (row for each in json_documents(file, options.encoding) for row in parsed(_Message, *each, rows_of))
    for chunk in chunk_of({"message": None, **row} for row in rows):
        message = pl.col("message").str.replace_all(r"<(@\w+)\|[^>]*>", "<$1>").str.replace_many(spelt)
        yield chunk.with_columns(message, channel=pl.lit(file.absolute().parent.name))
