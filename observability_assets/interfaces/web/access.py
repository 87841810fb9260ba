"""Who may use the web app."""

import hmac
import ipaddress
from dataclasses import dataclass
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request

from observability_assets.interfaces.web import proxy, sessions, tokens
from observability_assets.interfaces.web.tokens import Token
from resources.config.access_settings import ALL_SCOPES, Scope
from resources.config.errors import InputError
from resources.lake.home import Home, open_home

_NO_TOKEN = "this needs its token, as 'Authorization: Bearer <token>'"


@dataclass(frozen=True)
class Grant:
    """What a request may do in one tenant."""

    scopes: frozenset[Scope] = frozenset()
    # The name that a token or the proxy vouches for.
    who: str | None = None
    by_session: bool = False
    by_proxy: bool = False


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def current_home(path: Path) -> Home:
    try:
        (home := open_home(path)).settings  # noqa: B018
    # Its message names paths and tenants, and nobody is admitted yet.
    except InputError:
        raise HTTPException(503, "the settings cannot be read; run `ontoscope doctor`") from None
    return home


def program_grant(request: Request, home: Home, tenant: str, on_loopback: bool) -> Grant:
    """By a bearer token, or by being on this machine if the tenant has none."""
    if not tokens.settings_of(home, tenant).all_tokens:
        return Grant(frozenset(ALL_SCOPES)) if _is_local(request, home, on_loopback) else Grant()
    return _grant_of(tokens.find(home, tenant, tokens.bearer(request)))


def page_grant(request: Request, home: Home, tenant: str, on_loopback: bool) -> Grant:
    """As for a program, or else by a session. What the proxy's person may do is added."""
    grant = program_grant(request, home, tenant, on_loopback)
    if not grant.scopes and (token := _session_token(request, home, tenant)):
        grant = Grant(token.scopes, token.name, by_session=True)
    if person := proxy.person_of(request, home.settings.web):
        scopes = grant.scopes | person.scopes(tokens.settings_of(home, tenant))
        return Grant(scopes, person.name, grant.by_session, by_proxy=True)
    return grant


def identity(request: Request, home: Home) -> Grant:
    """Who is reading a page that belongs to no tenant. It allows nothing."""
    held = [token for name in home.settings.tenants if (token := _session_token(request, home, name))]
    if person := proxy.person_of(request, home.settings.web):
        return Grant(who=person.name, by_session=bool(held), by_proxy=True)
    names = sorted({token.name for token in held if token.name})
    return Grant(who=", ".join(names) or None, by_session=bool(held))


def require(grant: Grant, scope: Scope, home: Home, tenant: str) -> None:
    """Somebody who may not use a tenant is not told whether it exists."""
    if scope in grant.scopes:
        if tenant not in home.settings.tenants and tenant not in home.tenants():
            raise HTTPException(404, "there is no such tenant; add it with `ontoscope init --tenant NAME`")
    elif grant.by_proxy:
        role = "judges" if scope == "judge" and "read" in grant.scopes else "readers"
        raise HTTPException(403, f"you are signed in as {grant.who}, who is not one of this tenant's {role}")
    elif grant.scopes:
        raise HTTPException(403, f"this needs a token with the scope '{scope}'")
    else:
        # The token may be one that the server was not given. A sender tries again after a 503, and loses nothing.
        for token in tokens.settings_of(home, tenant).all_tokens.values():
            if scope == "send" and scope in token.scopes:
                tokens.required_secret(token.token_env)
        raise HTTPException(401, _NO_TOKEN)


def signature_of(request: Request, home: Home, tenant: str) -> str | None:
    """GitHub cannot send a token, and signs the body with it instead."""
    return request.headers.get("X-Hub-Signature-256") if tokens.settings_of(home, tenant).all_tokens else None


def signed_grant(signature: str, body: bytes, home: Home, tenant: str) -> Grant:
    return _grant_of(
        tokens.find(home, tenant, signature, lambda key: "sha256=" + hmac.digest(key.encode(), body, "sha256").hex())
    )


def readable_tenants(request: Request, home: Home, on_loopback: bool) -> list[str]:
    names = home.tenants()
    readable = [name for name in names if "read" in page_grant(request, home, name, on_loopback).scopes]
    if readable or (not names and _is_local(request, home, on_loopback)):
        return readable
    if person := proxy.person_of(request, home.settings.web):
        raise HTTPException(403, f"you are signed in as {person.name}, who is not one of any tenant's readers")
    raise HTTPException(401, _NO_TOKEN)


def refuse_cross_site(request: Request, is_form: bool) -> None:
    """A browser says where a request comes from, and a page cannot forge that. Other clients say nothing."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    is_own = site == "same-origin" if site else (origin or "").partition("://")[2] == request.headers.get("Host")
    if not is_own and (is_form or site or origin):
        raise HTTPException(403, "this must be sent from Ontoscope's own pages; a program should use /api")
    if not is_form and not request.headers.get("Content-Type", "").startswith("application/json"):
        raise HTTPException(415, "send application/json")


def admit_operator(request: Request, home: Home, on_loopback: bool) -> None:
    """To what Ontoscope says of itself, which no tenant's token opens."""
    if variable := home.settings.self_telemetry.token_env:
        admitted = tokens.same(tokens.bearer(request), tokens.required_secret(variable))
    else:
        admitted = _is_local(request, home, on_loopback)
    if not admitted:
        raise HTTPException(401, _NO_TOKEN)


def _grant_of(token: Token | None) -> Grant:
    return Grant(token.scopes, token.name) if token else Grant()


def _session_token(request: Request, home: Home, tenant: str) -> Token | None:
    if not (cookie := request.cookies.get(sessions.COOKIE_PREFIX + tenant)):
        return None
    by_value = {token.value: token for token in tokens.usable(home, tenant)}
    return by_value.get(sessions.token_of(home, cookie, by_value) or "")


def _is_local(request: Request, home: Home, on_loopback: bool) -> bool:
    # A proxy, or a page whose name was pointed at loopback, shows in these headers.
    signs = ["Forwarded", "X-Forwarded-For"]
    if home.settings.web.proxy:
        signs.append(home.settings.web.proxy.user_header)
    return (
        on_loopback and not any(name in request.headers for name in signs) and is_loopback(request.url.hostname or "")
    )
