"""What a tenant's `slack` and `pagerduty` sections may say."""

import re
from typing import Annotated

from pydantic import AfterValidator

from resources.config.source_settings import Section, Url, Variable


def _channel(text: str) -> str:
    if not re.fullmatch(r"[CG][A-Z0-9]+", text):
        raise ValueError("give the channel's id, such as C0123456789, which is at the foot of its details in Slack")
    return text


def _member(text: str) -> str:
    if not re.fullmatch(r"[UW][A-Z0-9]+", text):
        raise ValueError("give the member's id, such as U0123456789, which is in the menu of their profile in Slack")
    return text


def _address(text: str) -> str:
    if not re.fullmatch(r"[!-~]+@[!-~]+", text):
        raise ValueError("give the email address of a PagerDuty user")
    return text


class Slack(Section):
    channel: Annotated[str, AfterValidator(_channel)]
    token_env: Variable
    signing_secret_env: Variable
    # Who may give a verdict. Without it, anyone who sees the message may.
    judges: list[Annotated[str, AfterValidator(_member)]] | None = None
    api_url: Url = "https://slack.com/api"


class PagerDuty(Section):
    signing_secret_env: Variable
    # A REST API key, and the user in whose name notes are added. Without them, none is.
    token_env: Variable | None = None
    from_email: Annotated[str, AfterValidator(_address)] | None = None
    # For a service's name or id in PagerDuty, its component. An empty one is about no component.
    services: dict[str, str] = {}
    api_url: Url = "https://api.pagerduty.com"

    def model_post_init(self, _: object) -> None:
        if bool(self.token_env) != bool(self.from_email):
            raise ValueError("notes need both `token_env` and `from_email`")
