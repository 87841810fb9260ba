"""Stand-ins for Slack and PagerDuty on loopback, which refuse what their documentation says that they refuse."""

import hmac
import itertools
import json
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block
from slack_sdk.models.views import View
from slack_sdk.signature import SignatureVerifier

from observability_assets.reports import notifying
from observability_assets.reports.report import DATASET, stored_report
from resources.config.clock import iso
from resources.on_call import sending
from tests.servers import stand_in

CHANNEL = "C0INCIDENTS"
SECRETS = {"BOT": "a-bot-token", "SIGNING": "slack-secret", "PD_KEY": "a-rest-key", "PD_SIGNING": "pagerduty-secret"}
FROM = "on-call@example.org"
TRIGGER_SECONDS = 3
MAX_NOTES = 2000


def texts_in(value):
    """Every text object."""
    if isinstance(value, dict) and value.get("type") in ("plain_text", "mrkdwn"):
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for each in inner for text in texts_in(each)]


def words(message):
    return "\n".join(each["text"] for each in texts_in(message["blocks"]))


def buttons(message):
    rows = (block["elements"] for block in message["blocks"] if block["type"] == "actions")
    return {each["action_id"]: each for row in rows for each in row}


class StandIn:
    """`faults[name]` lists what befalls the next such calls: a status, or "lost" if only the reply is."""

    def __init__(self):
        self.faults, self.calls, self.pause, self._free_at = {}, [], 0, 0

    def answer(self, path, query, headers):
        name = self.name_of(path, headers)
        self.calls.append(name)
        fault = self.faults[name].pop(0) if self.faults.get(name) else None
        if fault == 429:
            self._free_at = time.monotonic() + self.pause
        # Whoever comes back early is turned away again.
        if fault == 429 or time.monotonic() < self._free_at:
            return 429, {self.PAUSE_HEADER: str(self.pause)}, b"{}"
        reply = self.serve(name, path, query, headers) if fault in (None, "lost") else None
        return (504 if fault == "lost" else fault, {}, b"") if fault else reply


class Slack(StandIn):
    PAUSE_HEADER = "Retry-After"

    def __init__(self):
        super().__init__()
        self.messages, self.private, self.forms, self.channels = {}, [], [], {CHANNEL}
        self.may_read, self._triggers, self._numbers = True, {}, itertools.count(1)

    @property
    def threads(self):
        return [each for each in self.messages.values() if "thread_ts" not in each]

    def replies(self, thread):
        return [words(each) for each in self.messages.values() if each.get("thread_ts") == thread["ts"]]

    def name_of(self, path, headers):
        return path.removeprefix("/api/")

    def serve(self, method, path, query, headers):
        is_read = method in ("conversations.history", "chat.getPermalink")
        given = query if is_read else headers.body
        if headers["Authorization"] != f"Bearer {SECRETS['BOT']}":
            reply = "invalid_auth"
        elif method != "views.open" and given.get("channel") not in self.channels:
            reply = "not_in_channel"
        elif len(given.get("text", "")) > 4000:
            reply = "msg_too_long"
        elif not _is_valid(given):
            reply = "invalid_blocks"
        else:
            reply = getattr(self, method.replace(".", "_").lower())(given)
        return {"ok": False, "error": reply} if isinstance(reply, str) else {"ok": True, **reply}

    def chat_postmessage(self, given):
        ts = self._ts()
        self.messages[ts] = {**given, "ts": ts}
        return {"channel": given["channel"], "ts": ts}

    def chat_update(self, given):
        if self.messages.get(given["ts"], {}).get("channel") != given["channel"]:
            return "message_not_found"
        # What is left out goes back to its default.
        self.messages[given["ts"]] = {"parse": "client", **given}
        return {"ts": given["ts"]}

    def chat_postephemeral(self, given):
        self.private.append(given)
        return {"message_ts": self._ts()}

    def chat_getpermalink(self, given):
        link = f"https://shop.example.org/archives/{given['channel']}/p{given['message_ts'].replace('.', '')}"
        return {"permalink": link} if given["message_ts"] in self.messages else "message_not_found"

    def conversations_history(self, given):
        """The newest first. A page may be shorter than was asked for."""
        found = [each for each in reversed(self.threads) if float(each["ts"]) > float(given["oldest"])]
        at = int(given.get("cursor", 0))
        more = {"next_cursor": str(at + 1) if at + 1 < len(found) else ""}
        return {"messages": found[at : at + 1], "response_metadata": more} if self.may_read else "missing_scope"

    def views_open(self, given):
        if (pressed := self._triggers.pop(given["trigger_id"], None)) is None:
            return "exchanged_trigger_id"
        if time.monotonic() - pressed > TRIGGER_SECONDS:
            return "expired_trigger_id"
        self.forms.append({**given["view"], "id": f"V{next(self._numbers)}"})
        return {"view": self.forms[-1]}

    def press(self, message, action, user="first"):
        self._triggers[trigger := uuid.uuid4().hex] = time.monotonic()
        pressed = {**buttons(message)[action], "action_ts": self._ts()}
        about = {"channel": {"id": message["channel"]}, "message": message, "trigger_id": trigger}
        return {"type": "block_actions", "user": _user(user), "actions": [pressed], **about}

    def submission(self, form, user="first", **typed):
        values = {}
        for block in (each for each in form["blocks"] if each["type"] == "input"):
            field, value = block["element"], typed.pop(block["block_id"], None)
            assert value or block.get("optional")
            if value and "options" in field:
                state = {"selected_option": next(each for each in field["options"] if each["value"] == value)}
            else:
                state = {"selected_option" if "options" in field else "value": value}
            values[block["block_id"]] = {field["action_id"]: {"type": field["type"], **state}}
        assert not typed
        return {"type": "view_submission", "user": _user(user), "view": {**form, "state": {"values": values}}}

    def _ts(self):
        return f"{int(time.time())}.{next(self._numbers):06}"


def _user(name):
    return {"id": f"U{name.upper()}", "username": name, "team_id": "T0SHOP"}


def _is_valid(given):
    """Slack's own library knows most of Block Kit's limits."""
    blocks = given.get("view", given).get("blocks", [])
    try:
        for each in [View(**given["view"])] if "view" in given else Block.parse_all(blocks):
            each.to_dict()
    except SlackObjectFormationError:
        return False
    return len(blocks) <= 50 and all(0 < len(each["text"]) <= 3000 for each in texts_in(blocks))


def from_slack(client, payload, secret=SECRETS["SIGNING"], age=0):
    body, sent = urlencode({"payload": json.dumps(payload)}), str(int(time.time()) - age)
    headers = {
        "Content-Type": "application/x-www-form-urlencoded",
        "X-Slack-Request-Timestamp": sent,
        "X-Slack-Signature": SignatureVerifier(secret).generate_signature(timestamp=sent, body=body),
    }
    return client.post("/slack", content=body, headers=headers)


class PagerDuty(StandIn):
    PAUSE_HEADER = "ratelimit-reset"

    def __init__(self):
        super().__init__()
        self.notes = {}

    def name_of(self, path, headers):
        return "POST" if hasattr(headers, "body") else "GET"

    def serve(self, method, path, query, headers):
        notes = self.notes.get(path.removeprefix("/incidents/").removesuffix("/notes"))
        if headers["Authorization"] != f"Token token={SECRETS['PD_KEY']}":
            return 401, {}, b""
        if headers["Accept"] != "application/vnd.pagerduty+json;version=2" or notes is None:
            return _error(404, "Not Found")
        if method == "GET":
            times = (iso(datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=n)) for n in itertools.count())
            return {
                "notes": [{"content": each, "created_at": at} for each, at in zip(notes, times, strict=False)][::-1]
            }
        if headers["From"] != FROM:
            return _error(400, "Requester User Not Found")
        if len(notes) >= MAX_NOTES or not (content := headers.body["note"]["content"]):
            return _error(400, "Invalid Input Provided")
        notes.append(content)
        return 201, {}, json.dumps({"note": {"content": content}}).encode()

    def event(self, kind, when, created, name="Q1", title="Checkout is slow", service="web"):
        self.notes.setdefault(name, [])
        data = {
            **{"id": name, "type": "incident", "title": title, "created_at": iso(created), "urgency": "high"},
            "status": "resolved" if kind == "resolved" else "triggered",
            "service": {"id": "PSERVICE", "summary": service, "type": "service_reference"},
        }
        about = {"id": uuid.uuid4().hex, "event_type": f"incident.{kind}", "resource_type": "incident", "agent": None}
        return {"event": {**about, "occurred_at": iso(when), "data": data}}


def _error(status, message):
    return status, {}, json.dumps({"error": {"message": message}}).encode()


def from_pagerduty(client, event, secrets=(SECRETS["PD_SIGNING"],), tenant="shop"):
    body = event if isinstance(event, bytes) else json.dumps(event, ensure_ascii=False).encode()
    signatures = ",".join(f"v1={hmac.new(each.encode(), body, 'sha256').hexdigest()}" for each in secrets)
    headers = {"Content-Type": "application/json", "X-PagerDuty-Signature": signatures}
    return client.post(f"/t/{tenant}/pagerduty", content=body, headers=headers)


def slack_settings(url, tenant="shop", signing="SIGNING"):
    keys = f'channel = "{CHANNEL}"\ntoken_env = "BOT"\nsigning_secret_env = "{signing}"\napi_url = "{url}/api"\n'
    return f"[tenants.{tenant}.slack]\n{keys}"


def pagerduty_settings(url):
    keys = f'signing_secret_env = "PD_SIGNING"\ntoken_env = "PD_KEY"\nfrom_email = "{FROM}"\napi_url = "{url}"\n'
    return f"[tenants.shop.pagerduty]\n{keys}"


@contextmanager
def running(service, monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sending, "PAUSES_SECONDS", (0, 0))
    monkeypatch.setattr(notifying, "HISTORY", timedelta(days=3))
    with stand_in(service.answer) as service.url:
        yield service


def revise(tenant, incident, headline=None, **card):
    """As if a later investigation had found this."""
    report = stored_report(tenant, incident)
    changes = {"card": report.card.model_copy(update=card), "headline": headline or report.headline}
    if "component" in card:
        cause = report.answer.causes[0].model_copy(update=dict.fromkeys(("component", "service"), card["component"]))
        changes["answer"] = report.answer.model_copy(update={"causes": [cause]})
    tenant.incident(incident).publish_text(DATASET, report.model_copy(update=changes).model_dump_json(), ".json", 1)
    tenant.incident(incident).publish_text("fix_card", changes["card"].model_dump_json(), ".json", 1)
