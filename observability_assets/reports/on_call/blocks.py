"""What Slack shows, in Block Kit. Users' text goes only into `plain_text`, in which Slack reads no markup."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from observability_assets.feedback.reviewing import ReviewRequest
from observability_assets.feedback.standing import NO_ENTRY
from observability_assets.feedback.typed import MAX_NAME
from observability_assets.reports.on_call.summary import Summary, clipped
from ontology.closed_lists import allowed
from ontology.vocabulary import RCA
from resources.on_call.slack import inert

Json = dict[str, Any]
APPROVE, CORRECT = "approve", "correct"
# Slack's limit for a text, and for what is typed into a field.
MAX_TEXT = 3000


class Target(BaseModel, frozen=True):
    """What a button or a form is about. Slack hands it back inside the signed request."""

    tenant: str
    incident: str
    card: str
    # The id of the conclusion that the message shows.
    replaces: str = NO_ENTRY
    # For a form, where its button was.
    channel: str = ""


def marker(tenant: str, incident_id: str) -> str:
    """The id of a message's first block, by which it can be found in its channel."""
    return f"ontoscope {tenant} {incident_id}"


def incident_message(tenant: str, summary: Summary) -> Json:
    incident, steps = summary.incident, [f"{number}. {step}" for number, step in enumerate(summary.steps, 1)]
    title = f"Incident {incident.id} in {tenant} · {incident.status_summary.capitalize()}"
    advice = "\n".join(["What to do:", *steps])
    blocks = [{**_context(title), "block_id": marker(tenant, incident.id)}, _section(summary.headline)]
    blocks += [_context(" · ".join(summary.facts))] if summary.facts else []
    if summary.evidence:
        blocks += [
            _section("\n".join(f"• {clipped(each, 500)}" for each in summary.evidence)),
            _context(summary.period),
        ]
    if summary.other_step:
        blocks.append(_section(summary.other_step))
    blocks += [_section(advice)] if steps else []
    blocks += [_section("\n".join(f"Did not work before: {each}" for each in summary.avoid))] if summary.avoid else []
    target = Target(tenant=tenant, incident=incident.id, card=summary.card.id, replaces=summary.conclusion_id)
    about = target.model_dump_json(exclude_defaults=True)
    buttons = [_button(CORRECT, "Correct…", value=about), *_links("Open the incident", summary.url)]
    # Nobody should approve steps that they cannot read.
    if summary.may_approve and len(advice) <= MAX_TEXT:
        buttons.insert(0, _button(APPROVE, "Approve", value=about, style="primary"))
    elif summary.may_approve:
        blocks.append(_context("The steps are too long to show here. Approve them on the incident's page."))
    return _message(f"{title}. {summary.headline}", [*blocks, {"type": "actions", "elements": buttons}])


def notice(text: str, thread_url: str | None = None) -> Json:
    links = _links("Go to its thread", thread_url)
    return _message(text, [_section(text), *([{"type": "actions", "elements": links}] if links else [])])


def refusal(why: str, request: ReviewRequest | None) -> Json:
    """Its form may have been closed by now, so what was typed into it is handed back."""
    text = f"{'Your verdict was not recorded' if request else 'The form could not be opened'}: {why}."
    typed = (request.component or "", request.explanation) if request else ()
    return _message(text, [_section(each) for each in (text, *typed) if each.strip()])


def correction_form(target: Target) -> Json:
    reasons = [{"text": _plain(each.replace("_", " ")), "value": each} for each in sorted(allowed(RCA.reason))]
    line, lines = {"type": "plain_text_input", "max_length": MAX_NAME}, {"type": "plain_text_input", "multiline": True}
    choice = {"type": "static_select", "options": reasons}
    return {
        "type": "modal",
        "callback_id": CORRECT,
        "private_metadata": target.model_dump_json(),
        "title": _plain("Correct the cause"),
        "submit": _plain("Record"),
        "close": _plain("Cancel"),
        "blocks": [
            _context(f"Incident {target.incident} in {target.tenant}"),
            _input("component", "What was at fault?", line, hint=_plain("A service, a host, a provider or anything.")),
            _input("reason", "In what way?", choice, optional=True, hint=_plain("Left empty, it stays as it is.")),
            _input("explanation", "What happened?", {**lines, "max_length": MAX_TEXT}, optional=True),
        ],
    }


def _message(text: str, blocks: Sequence[Json]) -> Json:
    """`text` is for notifications. Without `parse`, chat.update would look for names and links in it."""
    return {"text": inert(text), "blocks": blocks, "parse": "none"}


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": clipped(text, MAX_TEXT), "emoji": False}


def _section(text: str) -> Json:
    return {"type": "section", "text": _plain(text)}


def _context(text: str) -> Json:
    return {"type": "context", "elements": [_plain(text)]}


def _button(action: str, label: str, **more: str) -> Json:
    return {"type": "button", "action_id": action, "text": _plain(label), **more}


def _links(label: str, url: str | None) -> list[Json]:
    return [_button("link", label, url=url)] if url else []


def _input(name: str, label: str, element: Json, **more: object) -> Json:
    field = {**element, "action_id": name}
    return {"type": "input", "block_id": name, "label": _plain(label), "element": field, **more}
