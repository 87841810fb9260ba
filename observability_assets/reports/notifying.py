"""Tells a tenant's webhook an incident's answer: once, and again when it changes."""

import json
import re
from datetime import timedelta

import httpx
from pydantic import BaseModel
from tenacity import RetryCallState, Retrying, retry_if_exception_type, retry_if_result

from observability_assets.datasets.declaration import Output
from observability_assets.datasets.inputs import Inputs
from observability_assets.detection.wording import chance
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.reports.links import incident_url
from observability_assets.reports.report import Report, stored_report
from resources.config.errors import InputError
from resources.config.retry_after import retry_after
from resources.config.settings import Notify
from resources.config.source_settings import secret
from resources.lake.partition import incident_place
from resources.lake.reader import Reader

DATASET = "notification"
# A backfill must page nobody.
HISTORY = timedelta(hours=3)
# Between tries.
PAUSES_SECONDS = (1, 3)
# A webhook that asks for a longer pause is not tried again in this run.
MAX_PAUSE_SECONDS = 60
TIMEOUT_SECONDS = 10
_BUSY = (429, 500, 502, 503, 504)


class Sent(BaseModel, frozen=True):
    answer: tuple[str, str | None, str | None]
    number: int


def notify(inputs: Inputs) -> Output:
    """It is recorded only once the webhook has taken it, so a failure can be tried again."""
    if not (settings := inputs.settings.notify):
        return _not_sent("the tenant has no webhook")
    incident, report = register.find(inputs, inputs.incident_id), stored_report(inputs, inputs.incident_id)
    assert report
    if incident.id != inputs.incident_id:
        return _not_sent(f"the incident is now part of {incident.id}")
    if incident.last_seen < inputs.run.now - HISTORY:
        return _not_sent("the incident is history")
    last, answer = _last(inputs, incident), (report.answer.verdict, report.card.component, report.card.reason)
    if last and last.answer == answer:
        return _not_sent("the answer has not changed")
    sent = Sent(answer=answer, number=last.number + 1 if last else 1)
    fields = _fields(report, incident, sent, incident_url(inputs, incident.id))
    body = _for_slack(report, incident, sent, fields["url"]) if settings.format == "slack" else fields
    _post(settings, body, f"{inputs.name}/{incident.id}/{sent.number}")
    inputs.journal.incident_changed(incident.id, "notified", cause=report.card.component, number=sent.number)
    return Output(sent, metadata={"outcome": "sent"})


def _not_sent(why: str) -> Output:
    return Output(keep=True, metadata={"outcome": f"not sent: {why}"})


def _last(reader: Reader, incident: Incident) -> Sent | None:
    files = (reader.file(DATASET, incident_place(name)) for name in (incident.id, *incident.merged))
    return next((Sent.model_validate_json(path.read_bytes()) for path in files if path), None)


def _fields(report: Report, incident: Incident, sent: Sent, url: str | None) -> dict[str, object]:
    card = report.card.model_dump(include={"component", "reason", "probability", "owner", "evidence"})
    about = {"tenant": report.tenant, "incident": incident.id, "status": incident.status, "url": url}
    return {**about, "number": sent.number, "verdict": report.answer.verdict, "headline": report.headline, **card}


def _for_slack(report: Report, incident: Incident, sent: Sent, url: object) -> dict[str, object]:
    card, news = report.card, "The answer has changed for" if sent.number > 1 else "New incident"
    facts = [f"Chance: {chance(card.probability)}"] if card.probability is not None else []
    facts += [f"Owner: {card.owner}"] if card.owner else []
    lines = [f"{news} {incident.id} in {report.tenant}. {report.headline}", " · ".join(facts), *card.evidence[:1]]
    text = "\n".join([*(_inert(line) for line in lines if line), *([str(url)] if url else [])])
    return {"text": text, "mrkdwn": False, "unfurl_links": False}


def _inert(text: str) -> str:
    """Slack reads three entities. Its imitators read Markdown, where a zero-width space breaks mentions and links."""
    escaped = " ".join(text.split())[:500].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[@\]]|:(?=//)", "\\g<0>\u200b", escaped)


def _pause(state: RetryCallState) -> float:
    """Ours, or longer if the webhook asks. Tenacity wants one after the last try too."""
    ours = PAUSES_SECONDS[min(state.attempt_number, len(PAUSES_SECONDS)) - 1]
    asked = retry_after(state.outcome.result().headers) if state.outcome and not state.outcome.failed else None
    return max(ours, asked or 0)


def _post(settings: Notify, body: dict[str, object], key: str) -> None:
    """The URL is a secret, so no error repeats it."""
    url, headers = secret(settings.url_env), {"Content-Type": "application/json", "Idempotency-Key": key}
    headers |= {"Authorization": f"Bearer {secret(settings.token_env)}"} if settings.token_env else {}
    unreachable = (httpx.HTTPError, httpx.InvalidURL)
    retrying = Retrying(
        retry=retry_if_exception_type(unreachable) | retry_if_result(lambda response: response.status_code in _BUSY),
        wait=_pause,
        stop=lambda state: state.attempt_number > len(PAUSES_SECONDS) or state.upcoming_sleep > MAX_PAUSE_SECONDS,
        # The last try's response or error stands.
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    try:
        response = retrying(httpx.post, url, content=json.dumps(body), headers=headers, timeout=TIMEOUT_SECONDS)
    except unreachable as error:
        problem = f"cannot be reached ({type(error).__name__})"
    else:
        if response.is_success:
            return
        problem = f"answered HTTP {response.status_code}"
        if (asked := retry_after(response.headers) or 0) > MAX_PAUSE_SECONDS:
            problem += f", and asks for a pause of {asked:.0f} s"
    # Raised out here, so that httpx's error, which may hold the URL, is not chained to it.
    raise InputError(f"the webhook in {settings.url_env} {problem}")
