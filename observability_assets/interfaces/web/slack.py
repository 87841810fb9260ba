"""Slack's buttons and forms. Their signature is all that admits them.

A Slack app has one address for these, and several tenants may share an app. So the tenant is in the payload.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import anyio
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from observability_assets import on_demand
from observability_assets.interfaces.web import incident_forms
from observability_assets.interfaces.web.bodies import read_body
from observability_assets.interfaces.web.slack_payloads import Press, Submission, interaction_in
from observability_assets.remediation import reviews
from observability_assets.reports.on_call import blocks, clicks, threads
from resources.config.errors import InputError
from resources.config.on_call_settings import Slack
from resources.lake.home import Home, open_home
from resources.lake.tenant import Tenant, open_lake
from resources.on_call import slack

MAX_BODY = 1 << 20
# Slack waits three seconds for a reply. What takes longer than this is finished after it.
REPLY_SECONDS = 2.0
NOT_YET = "Not recorded yet. Press Record again to make sure. It will count only once."


async def receive(path: Path, request: Request) -> Response:
    deadline = anyio.current_time() + REPLY_SECONDS
    try:
        home, body = open_home(path), await read_body(request, MAX_BODY)
        signers = _signers(home, request, body)
        if not (given := interaction_in(body)):
            return Response()
        if not (settings := signers.get(given.target.tenant)):
            raise HTTPException(401, "X-Slack-Signature does not match this tenant's signing secret")
    except HTTPException as refusal:
        return JSONResponse({"message": refusal.detail}, refusal.status_code)
    except InputError:
        return JSONResponse({"message": "the settings or a secret cannot be read; run `ontoscope doctor`"}, 503)
    work = asyncio.ensure_future(anyio.to_thread.run_sync(_act, home, settings, given))
    await asyncio.wait([work], timeout=max(0, deadline - anyio.current_time()))
    finish = BackgroundTask(_finish, home, settings, given, work)
    if not work.done():
        # Slack never sends it again, so only a stored verdict is acknowledged. After a 503 it shows a warning.
        status = 503 if given.request else 200
        return (
            _kept_open(NOT_YET, finish) if isinstance(given, Submission) else Response(None, status, background=finish)
        )
    if isinstance(problem := work.result(), str) and isinstance(given, Submission):
        return _kept_open(f"Not recorded: {problem}.")
    return Response(background=finish)


def _kept_open(why: str, background: BackgroundTask | None = None) -> Response:
    """The form stays open, with what was typed."""
    return JSONResponse({"response_action": "errors", "errors": {"component": why}}, background=background)


def _signers(home: Home, request: Request, body: bytes) -> dict[str, Slack]:
    """The tenants with whose secret it is signed. One's missing secret does not lock out the others."""
    signers, missing = {}, None
    for name, settings in ((name, each.slack) for name, each in home.settings.tenants.items() if each.slack):
        try:
            if slack.is_signed(settings, request.headers, body):
                signers[name] = settings
        except InputError as error:
            missing = error
    if not signers:
        raise missing or HTTPException(401, "X-Slack-Signature does not match, or is over five minutes old")
    return signers


def _act(home: Home, settings: Slack, given: Press | Submission) -> bool | str:
    """Whether a verdict was added, or else what went wrong."""
    if settings.judges is not None and given.user.id not in settings.judges:
        return f"your Slack id, {given.user.id}, is not among this tenant's judges"
    try:
        if request := given.request:
            with open_lake(home) as lake:
                return clicks.judge_once(lake.tenant(given.target.tenant), given.id, given.target.incident, request)
        assert isinstance(given, Press)
        slack.call(settings, "views.open", trigger_id=given.trigger_id, view=blocks.correction_form(given.target))
    except slack.Refused as refusal:
        # A repeat of a press whose form is open.
        return refusal.code != "exchanged_trigger_id" and str(refusal)
    except InputError as error:
        return str(error)
    except OSError as error:
        return f"it could not be stored ({error.strerror})"
    return False


async def _finish(home: Home, settings: Slack, given: Press | Submission, work: "asyncio.Future[bool | str]") -> None:
    if outcome := await work:
        await anyio.to_thread.run_sync(_follow_up, home, settings, given, outcome)


def _follow_up(home: Home, settings: Slack, given: Press | Submission, outcome: bool | str) -> None:
    with open_lake(home) as lake:
        tenant = lake.tenant(given.target.tenant)
        if isinstance(outcome, str):
            with _logged(tenant):
                message = blocks.refusal(outcome, given.request)
                slack.call(settings, "chat.postEphemeral", channel=given.target.channel, user=given.user.id, **message)
        # The sensor would do it too, but somebody is looking at this message, and it may be out of date.
        with _logged(tenant):
            on_demand.perform(tenant, threads.DATASET)
        if outcome is True:
            with _logged(tenant):
                on_demand.feedback(tenant, reviews.DATASET)
                incident_forms.learn(tenant.name)


@contextmanager
def _logged(tenant: Tenant) -> Iterator[None]:
    """Slack has had its reply, so there is nobody to raise it to."""
    try:
        yield
    except InputError as error:
        tenant.journal.failure("a press in Slack could not be followed up", error)
