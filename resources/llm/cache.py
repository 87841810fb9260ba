"""Replies by request, so that a retry or a rerun pays for nothing twice."""

import hashlib
import json
import time

import sqlalchemy as sa

from resources.lake.home import Home
from resources.llm.messages import Json, Reply
from resources.state.connection import reading, writing
from resources.state.tables import model_replies as replies

DAY_SECONDS = 24 * 3600


def key_of(tenant: str, url: str, body: Json) -> str:
    return hashlib.sha256(json.dumps([tenant, url, body], sort_keys=True).encode()).hexdigest()


def get(home: Home, key: str) -> Reply | None:
    with reading(home) as state:
        found = state.scalar(sa.select(replies.c.reply).where(replies.c.request == key, replies.c.at > _oldest(home)))
    return Reply.model_validate_json(found) if found else None


def put(home: Home, key: str, reply: Reply) -> None:
    with writing(home) as state:
        state.execute(sa.delete(replies).filter_by(request=key))
        state.execute(sa.insert(replies).values(request=key, at=time.time(), reply=reply.model_dump_json()))
        state.execute(sa.delete(replies).where(replies.c.at <= _oldest(home)))


def _oldest(home: Home) -> float:
    return time.time() - home.settings.model.cache_days * DAY_SECONDS
