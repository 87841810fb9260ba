"""Signing in with a token, signing out, and the header's links to both."""

import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from observability_assets.interfaces.web import access, proxy, sessions, tokens
from observability_assets.interfaces.web.access import Grant
from observability_assets.interfaces.web.site import Page, Site, send
from resources.config.settings import NAME
from resources.lake.home import Home

_OUR_COOKIE = re.compile(sessions.COOKIE_PREFIX + NAME)
_TYPED = ("text", "question", "component", "explanation", "worked", "disproved", "guesses")


def site_for(request: Request, home: Home, grant: Grant) -> Site:
    is_signed_in = grant.by_session or grant.by_proxy
    # Another token might open another tenant, or allow verdicts in this one.
    could_gain = _has_tokens(home) and "judge" not in grant.scopes
    link = f"/sign-in?{urlencode({'next': _here(request)})}" if could_gain or not is_signed_in else None
    trusted = home.settings.web.proxy
    return Site(grant=grant, sign_in=link, proxy_sign_out=trusted.sign_out_url if trusted and grant.by_proxy else None)


def form(request: Request, home: Home, sent: dict[str, object]) -> Response:
    return _form(request, home, request.query_params.get("next", ""), 200)


def form_in_place(request: Request, home: Home, sent: dict[str, object]) -> Response:
    """In place of a page that needs a token. If a form was sent, it shows what was typed, which would else be lost."""
    return _form(request, home, _here(request), 401, typed=[sent[name] for name in _TYPED if name in sent])


def sign_in(request: Request, home: Home, sent: dict[str, object]) -> Response:
    given, wanted = str(sent.get("token", "")).strip(), str(sent.get("next", ""))
    found = [(name, token) for name in home.settings.tenants if (token := tokens.find(home, name, given))]
    if not found:
        return _form(request, home, wanted, 401, "That token opens nothing here.")
    name, token = found[0]
    if "read" not in token.scopes:
        return _form(request, home, wanted, 403, "That token can only send data. Use one that can read.")
    # The browser is about to forget it, and then could not sign it out.
    if earlier := request.cookies.get(sessions.COOKIE_PREFIX + name):
        sessions.end(home, earlier)
    response = RedirectResponse(wanted if wanted.startswith(f"/t/{name}/") else f"/t/{name}/incidents", 303)
    cookie, secure = sessions.start(home, token.value), request.headers.get("Origin", "").startswith("https:")
    response.set_cookie(sessions.COOKIE_PREFIX + name, cookie, sessions.SECONDS, secure=secure, httponly=True)
    return response


def sign_out(request: Request, home: Home, sent: dict[str, object]) -> Response:
    response = RedirectResponse("/", 303)
    for name, cookie in request.cookies.items():
        if _OUR_COOKIE.fullmatch(name):
            sessions.end(home, cookie)
            response.delete_cookie(name)
    return response


def _form(
    request: Request, home: Home, wanted: str, status: int, error: str = "", typed: Sequence[object] = ()
) -> Response:
    if doubt := proxy.doubt(request, home.settings.web):
        error = error or f"The name from the proxy was ignored, because {doubt}."
    page = Page(
        "sign_in.html", {"next": wanted, "error": error, "typed": typed, "has_tokens": _has_tokens(home)}, status
    )
    return send(request, page, replace(site_for(request, home, access.identity(request, home)), sign_in=None))


def _has_tokens(home: Home) -> bool:
    return any(tenant.all_tokens for tenant in home.settings.tenants.values())


def _here(request: Request) -> str:
    """The page that was asked for, or whose form was sent."""
    if request.method != "GET":
        return quote("/t/{tenant}/incidents/{id}".format(**request.path_params)) if "id" in request.path_params else ""
    return f"{request.url.path}?{request.url.query}" if request.url.query else request.url.path
