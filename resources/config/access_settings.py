"""Who may use the web app: tokens, and the people whom a proxy has signed in."""

from typing import Annotated, Literal

from pydantic import Field, IPvAnyNetwork

from resources.config.source_settings import Section, Variable

Scope = Literal["send", "read", "judge"]
ALL_SCOPES: tuple[Scope, ...] = ("send", "read", "judge")
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")]


class Token(Section):
    token_env: Variable
    scopes: tuple[Scope, ...] = Field(min_length=1)


class People(Section):
    """Names as the proxy sends them, in which * stands for any text."""

    users: list[str] = []
    groups: list[str] = []


class Proxy(Section):
    addresses: list[IPvAnyNetwork] = Field(min_length=1)
    # The headers have no defaults: a visitor can fill in any header that the proxy does not overwrite.
    user_header: HeaderName
    groups_header: HeaderName | None = None
    # For a proxy that shares its address with other programs.
    secret_env: Variable | None = None
    sign_out_url: str | None = Field(default=None, pattern=r"^(/|https?://)\S*$")
