"""A browser's proof that it was given a tenant's token. It holds no token, and ends when the token changes."""

import hashlib

from itsdangerous import TimestampSigner

SECONDS = 7 * 24 * 3600
COOKIE_PREFIX = "ontoscope-"


def session_for(token: str) -> str:
    return _signer(token).sign("signed-in").decode()


def is_valid(session: str, token: str) -> bool:
    return _signer(token).validate(session, max_age=SECONDS)


def _signer(token: str) -> TimestampSigner:
    # Salted, so that it can never pass for the signature of a webhook's body.
    return TimestampSigner(token, salt="ontoscope session key", key_derivation="hmac", digest_method=hashlib.sha256)
