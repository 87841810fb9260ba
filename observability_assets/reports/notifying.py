"""Tells a tenant's webhook an incident's answer: once, and again when it changes."""

import json
from datetime import timedelta
from functools import partial

import httpx
from pydantic import BaseModel

from observability_assets.datasets.declaration import Output
from observability_assets.datasets.inputs import Inputs
from observability_assets.detection.wording import chance, measured
from observability_assets.incidents import register
from observability_assets.incidents.incident import Incident
from observability_assets.reports.links import incident_url
from observability_assets.reports.report import Report, stored_report
from resources.config.errors import InputError
from resources.config.settings import Notify
from resources.config.source_settings import secret
from resources.lake.partition import incident_place
from resources.lake.reader import Reader
from resources.on_call.sending import TIMEOUT_SECONDS, send
from resources.on_call.slack import inert

DATASET = "notification"
# A backfill must page nobody.
HISTORY = timedelta(hours=3)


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
    files = (reader.file(DATASET, incident_place(name)) for name in incident.ids)
    return next((Sent.model_validate_json(path.read_bytes()) for path in files if path), None)


def _fields(report: Report, incident: Incident, sent: Sent, url: str | None) -> dict[str, object]:
    card = report.card.model_dump(include={"component", "reason", "probability", "owner", "evidence"})
    about = {"tenant": report.tenant, "incident": incident.id, "status": incident.status, "url": url}
    return {**about, "number": sent.number, "verdict": report.answer.verdict, "headline": report.headline, **card}


def _for_slack(report: Report, incident: Incident, sent: Sent, url: object) -> dict[str, object]:
    card, news = report.card, "The answer has changed for" if sent.number > 1 else "New incident"
    facts = [f"Chance: {chance(card.probability)}"] if card.probability is not None else []
    facts += [f"Owner: {card.owner}"] if card.owner else []
    facts += [f"Owner of {card.affected}: {card.affected_owner}"] if card.affected_owner and not card.component else []
    lines = [f"{news} {incident.id} in {report.tenant}. {report.headline}", " · ".join(facts)]
    lines += [card.evidence[0], measured(report.answer.start, report.answer.end)] if card.evidence else []
    text = "\n".join([*(inert(line) for line in lines if line), *([str(url)] if url else [])])
    return {"text": text, "mrkdwn": False, "unfurl_links": False}


def _post(settings: Notify, body: dict[str, object], key: str) -> None:
    url, headers = secret(settings.url_env), {"Content-Type": "application/json", "Idempotency-Key": key}
    headers |= {"Authorization": f"Bearer {secret(settings.token_env)}"} if settings.token_env else {}
    server = f"the webhook in {settings.url_env}"
    response = send(
        server, partial(httpx.post, url, content=json.dumps(body), headers=headers, timeout=TIMEOUT_SECONDS)
    )
    if not response.is_success:
        raise InputError(f"{server} answered HTTP {response.status_code}")
