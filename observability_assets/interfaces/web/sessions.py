"""Browsers that were given a token. Sessions are in the state database, so ending one ends it on every server."""

import hashlib
import hmac
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from starlette.exceptions import HTTPException

from resources.config.errors import InputError
from resources.lake.home import Home
from resources.state.connection import reading, writing
from resources.state.tables import sessions

SECONDS = 7 * 24 * 3600
COOKIE_PREFIX = "ontoscope-"


def start(home: Home, token: str) -> str:
    """Returns the cookie. Neither it nor the token can be worked out from what is stored."""
    cookie, now = secrets.token_urlsafe(32), time.time()
    row = {"cookie_hash": _hash(cookie), "token_proof": _proof(cookie, token), "expires": now + SECONDS}
    with _naming_no_path(), writing(home) as state:
        state.execute(sa.delete(sessions).where(sessions.c.expires <= now))
        state.execute(sa.insert(sessions).values(row))
    return cookie


def token_of(home: Home, cookie: str, tokens: Iterable[str]) -> str | None:
    """The one of these tokens that started the session, unless the session has ended."""
    query = sa.select(sessions.c.token_proof).filter_by(cookie_hash=_hash(cookie))
    with _naming_no_path(), reading(home) as state:
        proof = state.scalar(query.where(sessions.c.expires > time.time())) or ""
    return next((token for token in tokens if hmac.compare_digest(proof, _proof(cookie, token))), None)


def end(home: Home, cookie: str) -> None:
    with _naming_no_path(), writing(home) as state:
        state.execute(sa.delete(sessions).filter_by(cookie_hash=_hash(cookie)))


@contextmanager
def _naming_no_path() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise HTTPException(503, "sessions are kept in the state database, which cannot be used; try again") from None


def _hash(cookie: str) -> str:
    return hashlib.sha256(cookie.encode()).hexdigest()


def _proof(cookie: str, token: str) -> str:
    return hmac.new(cookie.encode(), token.encode(), "sha256").hexdigest()
