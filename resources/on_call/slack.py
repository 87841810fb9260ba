"""Slack's Web API, and the signature on what Slack sends."""

import hmac
import re
import time
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import httpx

from resources.config.errors import InputError
from resources.config.on_call_settings import Slack
from resources.config.source_settings import secret
from resources.on_call.sending import TIMEOUT_SECONDS, Unavailable, send

MAX_AGE_SECONDS = 300
# Slack's methods that only read take no JSON.
_READS = ("conversations.history", "chat.getPermalink")
# Slack has no idempotency key.
_NOT_REPEATABLE = ("chat.postMessage",)
# The call may have taken effect all the same.
_PASSING = ("internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited", "rate_limited")
_WAYS_OUT = {
    "not_in_channel": "invite the app to the channel",
    "channel_not_found": "check the channel's id, and invite the app to it",
    "invalid_auth": "check the bot token",
    "missing_scope": "give the app its scopes, and install it again",
}


class Refused(InputError):
    def __init__(self, method: str, code: str) -> None:
        super().__init__(f"Slack refused {method}: {code}" + (f"; {_WAYS_OUT[code]}" if code in _WAYS_OUT else ""))
        self.code = code


def call(settings: Slack, method: str, **arguments: Any) -> dict[str, Any]:
    headers, url = {"Authorization": f"Bearer {secret(settings.token_env)}"}, f"{settings.api_url}/{method}"
    how = partial(httpx.get, params=arguments) if method in _READS else partial(httpx.post, json=arguments)
    request = partial(how, url, headers=headers, timeout=TIMEOUT_SECONDS)
    response = send("Slack", request, repeatable=method not in _NOT_REPEATABLE)
    try:
        reply = dict(response.json())
    except (ValueError, TypeError):
        raise Unavailable(f"Slack answered HTTP {response.status_code} without JSON; check api_url") from None
    if reply.get("error") in _PASSING:
        raise Unavailable(f"Slack could not finish {method}: {reply['error']}")
    if not reply.get("ok"):
        raise Refused(method, str(reply.get("error")))
    return reply


def messages_since(settings: Slack, channel: str, oldest: float) -> Iterator[dict[str, Any]]:
    page: dict[str, str] = {}
    while True:
        reply = call(settings, "conversations.history", channel=channel, oldest=f"{oldest:.6f}", limit=200, **page)
        yield from reply["messages"]
        if not (cursor := reply.get("response_metadata", {}).get("next_cursor")):
            return
        page = {"cursor": cursor}


def is_signed(settings: Slack, headers: Mapping[str, str], body: bytes) -> bool:
    """An old request may be somebody's recording of a real one."""
    sent = headers.get("X-Slack-Request-Timestamp", "")
    key = secret(settings.signing_secret_env).encode()
    if not re.fullmatch(r"[0-9]{1,12}", sent) or abs(time.time() - int(sent)) > MAX_AGE_SECONDS:
        return False
    expected = "v0=" + hmac.new(key, f"v0:{sent}:".encode() + body, "sha256").hexdigest()
    return hmac.compare_digest(headers.get("X-Slack-Signature", "").encode(), expected.encode())


def inert(text: str) -> str:
    """Slack reads three entities. Its imitators read Markdown, where a zero-width space breaks mentions and links."""
    escaped = " ".join(text.split())[:500].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[@\]]|:(?=//)", "\\g<0>\u200b", escaped)
