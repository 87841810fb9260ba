"""A browser's proof that it was given a tenant's token. It holds no token, and ends when the token changes."""

import hmac
import time

SECONDS = 7 * 24 * 3600
COOKIE_PREFIX = "ontoscope-"


def session_for(token: str) -> str:
    return _signed(token, str(int(time.time()) + SECONDS))


def is_valid(session: str, token: str) -> bool:
    ends = session.partition(".")[0]
    return hmac.compare_digest(session.encode(), _signed(token, ends).encode()) and int(ends) > time.time()


def _signed(token: str, ends: str) -> str:
    # Labelled, so that it can never pass for the signature of a webhook's body.
    key = hmac.digest(token.encode(), b"ontoscope session key", "sha256")
    return f"{ends}.{hmac.new(key, ends.encode(), 'sha256').hexdigest()}"
