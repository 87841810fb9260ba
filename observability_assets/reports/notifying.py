"""Tells a tenant's webhook an incident's answer: once, and again when it changes."""

import json
import re
from datetime import UTC, datetime, timedelta

import httpx
from pydantic import BaseModel
from tenacity import Retrying, retry_if_exception_type, retry_if_result, stop_after_attempt, wait_chain, wait_fixed

from observability_assets.detection.wording import chance
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.reports.links import incident_url
from observability_assets.reports.report import Report, stored_report
from resources.config.errors import InputError
from resources.config.settings import Notify
from resources.config.source_settings import secret
from resources.lake.tenant import Tenant
from resources.telemetry.incident_trace import note_change

DATASET = "notification"
# A backfill must page nobody.
HISTORY = timedelta(hours=3)
# Between tries.
PAUSES_SECONDS = (1, 3)
TIMEOUT_SECONDS = 10
_BUSY = (429, 500, 502, 503, 504)


class Sent(BaseModel, frozen=True):
    answer: tuple[str, str | None, str | None]
    number: int


def notify(tenant: Tenant, incident_id: str) -> str:
    """Returns what was done. It is recorded only once the webhook has taken it, so a failure can be tried again."""
    if not (settings := tenant.settings.notify):
        return "not sent: the tenant has no webhook"
    incident = register.find(tenant, incident_id)
    if incident.last_seen < datetime.now(UTC) - HISTORY:
        return "not sent: the incident is history"
    with tenant.incident(incident.id).locked(DATASET):
        if not (report := stored_report(tenant, incident.id)):
            raise InputError(f"{incident.id} has no report yet; materialize that first")
        last, answer = _last(tenant, incident), (report.answer.verdict, report.card.component, report.card.reason)
        if last and last.answer == answer:
            return "not sent: the answer has not changed"
        sent = Sent(answer=answer, number=last.number + 1 if last else 1)
        fields = _fields(report, incident, sent, incident_url(tenant, incident.id))
        body = _for_slack(report, incident, sent, fields["url"]) if settings.format == "slack" else fields
        _post(settings, body, f"{tenant.name}/{incident.id}/{sent.number}")
        tenant.incident(incident.id).publish_text(DATASET, sent.model_dump_json(), ".json", 1)
    note_change(tenant, incident.id, "notified", cause=report.card.component, number=sent.number)
    return "sent"


def _last(tenant: Tenant, incident: Incident) -> Sent | None:
    files = (tenant.incident(name).file(DATASET) for name in (incident.id, *incident.merged))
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


def _post(settings: Notify, body: dict[str, object], key: str) -> None:
    """The URL is a secret, so no error repeats it."""
    url, headers = secret(settings.url_env), {"Content-Type": "application/json", "Idempotency-Key": key}
    headers |= {"Authorization": f"Bearer {secret(settings.token_env)}"} if settings.token_env else {}
    unreachable = (httpx.HTTPError, httpx.InvalidURL)
    retrying = Retrying(
        retry=retry_if_exception_type(unreachable) | retry_if_result(lambda response: response.status_code in _BUSY),
        wait=wait_chain(*map(wait_fixed, PAUSES_SECONDS)),
        stop=stop_after_attempt(len(PAUSES_SECONDS) + 1),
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
    # Raised out here, so that httpx's error, which may hold the URL, is not chained to it.
    raise InputError(f"the webhook in {settings.url_env} {problem}")
