"""PagerDuty's notes, and its v3 webhooks with their signature."""

import hmac
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, get_args

import httpx
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from resources.config.errors import InputError
from resources.config.on_call_settings import PagerDuty
from resources.config.source_settings import secret
from resources.on_call.sending import TIMEOUT_SECONDS, Unavailable, send

EventType = Literal["incident.triggered", "incident.reopened", "incident.resolved"]


class Service(BaseModel):
    id: str
    summary: str


class IncidentData(BaseModel):
    # It becomes part of a URL.
    id: str = Field(pattern=r"^[A-Za-z0-9]{1,64}$")
    title: str
    created_at: AwareDatetime
    service: Service
    urgency: str | None = None


class Event(BaseModel):
    event_type: EventType
    occurred_at: AwareDatetime
    data: IncidentData


class _AnyEvent(BaseModel, extra="allow"):
    event_type: str


class _Webhook(BaseModel):
    event: _AnyEvent


def event_in(body: bytes) -> Event | None:
    """None for a type that says nothing of when an incident was open. PagerDuty may add types at any time."""
    try:
        event = _Webhook.model_validate_json(body).event
        return Event.model_validate(event.model_dump()) if event.event_type in get_args(EventType) else None
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the body"
        raise InputError(f"this is not a v3 webhook: {where}: {first['msg']}") from None


def is_signed(settings: PagerDuty, headers: Mapping[str, str], body: bytes) -> bool:
    """There are several signatures while a secret is being replaced, and each subscription has its own secret."""
    given = [each.strip().encode() for each in headers.get("X-PagerDuty-Signature", "").split(",")]
    keys = filter(None, (each.strip().encode() for each in secret(settings.signing_secret_env).split(",")))
    expected = [f"v1={hmac.new(key, body, 'sha256').hexdigest()}".encode() for key in keys]
    return any(hmac.compare_digest(one, other) for one in given for other in expected)


def notes_on(settings: PagerDuty, incident: str) -> list[str]:
    """The oldest first."""
    notes = _call(settings, "GET", incident)["notes"]
    return [each["content"] for each in sorted(notes, key=lambda each: each["created_at"])]


def add_note(settings: PagerDuty, incident: str, content: str) -> None:
    _call(settings, "POST", incident, {"note": {"content": content}})


def _call(settings: PagerDuty, method: str, incident: str, body: object = None) -> dict[str, Any]:
    assert settings.token_env and settings.from_email
    headers = {
        "Authorization": f"Token token={secret(settings.token_env)}",
        "Accept": "application/vnd.pagerduty+json;version=2",
        "From": settings.from_email,
    }
    url = f"{settings.api_url}/incidents/{incident}/notes"
    request = partial(httpx.request, method, url, json=body, headers=headers, timeout=TIMEOUT_SECONDS)
    response = send("PagerDuty", request, repeatable=method == "GET")
    if response.status_code == 401:
        raise Unavailable(f"PagerDuty refused the key in {settings.token_env}")
    try:
        reply = dict(response.json())
    except (ValueError, TypeError):
        raise InputError(f"PagerDuty answered HTTP {response.status_code} without JSON for {incident}") from None
    if not response.is_success:
        raise InputError(f"PagerDuty answered HTTP {response.status_code} for {incident}: {reply.get('error')}")
    return reply
