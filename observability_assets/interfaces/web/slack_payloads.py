"""What Slack sends when somebody presses a button or submits a form."""

from typing import Annotated, Any, Literal
from urllib.parse import parse_qs

from pydantic import BaseModel, Field, Json, TypeAdapter, ValidationError
from starlette.exceptions import HTTPException

from observability_assets.datasets.versions import hashed
from observability_assets.feedback.reviewing import ReviewRequest
from observability_assets.remediation.card import Notes
from observability_assets.reports.on_call.blocks import APPROVE, CORRECT, Target


class User(BaseModel):
    id: str
    username: str = ""
    name: str = ""

    @property
    def signature(self) -> str:
        """People can change their names in Slack, and not their ids."""
        return f"{self.username or self.name} (Slack {self.id})".strip()


class _Channel(BaseModel):
    id: str


class _Button(BaseModel):
    action_id: str
    value: Json[Target]
    action_ts: str


class Press(BaseModel):
    type: Literal["block_actions"]
    user: User
    channel: _Channel
    trigger_id: str
    actions: tuple[_Button]

    @property
    def id(self) -> str:
        return f"{self.user.id} {self.actions[0].action_ts}"

    @property
    def target(self) -> Target:
        return self.actions[0].value.model_copy(update={"channel": self.channel.id})

    @property
    def request(self) -> ReviewRequest | None:
        """None if it asks for the form."""
        if self.actions[0].action_id != APPROVE:
            return None
        return ReviewRequest("approved", self.user.signature, Notes(), self.target.card, replaces=self.target.replaces)


class _Option(BaseModel):
    value: str


class _Field(BaseModel):
    value: str | None = None
    selected_option: _Option | None = None


class _State(BaseModel):
    values: dict[str, dict[str, _Field]]


class _View(BaseModel):
    id: str
    private_metadata: Json[Target]
    state: _State


class Submission(BaseModel):
    type: Literal["view_submission"]
    user: User
    view: _View

    @property
    def id(self) -> str:
        """A form that is still open may be edited and sent again, which is another verdict."""
        return f"{self.view.id} {hashed(self.request)}"

    @property
    def target(self) -> Target:
        return self.view.private_metadata

    @property
    def request(self) -> ReviewRequest:
        said = {
            name: field.selected_option.value if field.selected_option else field.value
            for block in self.view.state.values.values()
            for name, field in block.items()
        }
        # Without a name, a correction would keep the card's cause. A blank one is refused.
        component, explanation = said.get("component") or " ", said.get("explanation") or ""
        told = self.user.signature, Notes(), self.target.card, component, said.get("reason")
        return ReviewRequest("corrected", *told, explanation=explanation, replaces=self.target.replaces)


class _Anything(BaseModel):
    type: str
    actions: list[dict[str, Any]] = []
    view: dict[str, Any] = {}


_OURS: TypeAdapter[Press | Submission] = TypeAdapter(Annotated[Press | Submission, Field(discriminator="type")])


def interaction_in(body: bytes) -> Press | Submission | None:
    """None for what only needs acknowledging, such as a button that is a link, or Slack's check of the certificate."""
    form = parse_qs(body.decode(errors="replace"))
    if "ssl_check" in form:
        return None
    try:
        sent = _Anything.model_validate_json(payload := form.get("payload", [""])[0])
        is_press = sent.type == "block_actions" and any(e.get("action_id") in (APPROVE, CORRECT) for e in sent.actions)
        is_submission = sent.type == "view_submission" and sent.view.get("callback_id") == CORRECT
        return _OURS.validate_json(payload) if is_press or is_submission else None
    except ValidationError as error:
        first = error.errors()[0]
        raise HTTPException(400, f"{'.'.join(map(str, ['payload', *first['loc']]))}: {first['msg']}") from None
