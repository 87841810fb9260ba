"""Takes a verdict that is given in Slack, once however often it arrives."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from pydantic import TypeAdapter

from observability_assets.feedback import reviewing
from observability_assets.feedback.standing import standing_of
from observability_assets.incidents import register
from observability_assets.remediation.card import Review
from resources.lake.tenant import Tenant

STORED = "slack_clicks"
# Far longer than a signature is good for.
REMEMBERED = timedelta(days=1)
_CLICKS = TypeAdapter(dict[str, datetime])


def judge_once(tenant: Tenant, click: str, incident_id: str, request: reviewing.ReviewRequest) -> bool:
    """`click` is Slack's id for it. Returns whether a verdict was added."""
    with tenant.undated.locked(STORED):
        now, path = datetime.now(UTC), tenant.file(STORED)
        seen = _CLICKS.validate_json(path.read_bytes()) if path else {}
        if click in seen:
            return False
        standing = standing_of(tenant, register.find(tenant, incident_id))
        # A form that stays open cannot learn of its own sender's conclusion.
        if (said := standing.conclusion) and said.by == request.by and not said.conflicts:
            request = replace(request, replaces=None)
        if is_new := not _is_approved_already(standing.verdict, request):
            reviewing.judge(tenant, incident_id, request)
        recent = {name: at for name, at in seen.items() if at > now - REMEMBERED} | {click: now}
        tenant.undated.publish_text(STORED, _CLICKS.dump_json(recent).decode(), ".json", len(recent))
    return is_new


def _is_approved_already(last: Review | None, request: reviewing.ReviewRequest) -> bool:
    """A double click is two clicks to Slack."""
    if not last or request.action != "approved":
        return False
    return (last.action, last.by, last.card.id) == (request.action, request.by, request.card)
