"""A tenant's tokens, and what each allows."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass, field

from starlette.exceptions import HTTPException
from starlette.requests import Request

from resources.config.access_settings import Scope
from resources.config.errors import InputError
from resources.config.settings import TenantSettings
from resources.config.source_settings import secret
from resources.lake.home import Home


@dataclass(frozen=True)
class Token:
    # The tenant's `token_env` has none.
    name: str | None
    scopes: frozenset[Scope]
    value: str = field(repr=False)


def settings_of(home: Home, tenant: str) -> TenantSettings:
    return home.settings.tenants.get(tenant) or TenantSettings()


def usable(home: Home, tenant: str) -> list[Token]:
    """A token that was added to the settings of a running server has no value yet, and must not stop the others."""
    found = []
    for name, token in settings_of(home, tenant).all_tokens.items():
        scopes = frozenset(token.scopes)
        try:
            found.append(Token(name, scopes | {"read"} if "judge" in scopes else scopes, secret(token.token_env)))
        except InputError:
            continue
    return found


def find(home: Home, tenant: str, given: str, expected: Callable[[str], str] = str) -> Token | None:
    """`expected` turns a token into what its holder would have sent."""
    return next((token for token in usable(home, tenant) if same(given, expected(token.value))), None)


def bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def required_secret(variable: str) -> str:
    try:
        return secret(variable)
    except InputError:
        raise HTTPException(503, "the token is not in the server's environment") from None
