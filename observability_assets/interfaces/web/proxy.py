"""The person whom a trusted proxy has signed in."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request

from observability_assets.interfaces.web import tokens
from resources.config.access_settings import People, Proxy, Scope
from resources.config.settings import TenantSettings, Web

SECRET_HEADER = "X-Proxy-Secret"


@dataclass(frozen=True)
class Person:
    name: str
    groups: list[str]

    def scopes(self, tenant: TenantSettings) -> frozenset[Scope]:
        if self._is_among(tenant.judges):
            return frozenset({"read", "judge"})
        return frozenset({"read"} if self._is_among(tenant.readers) else ())

    def _is_among(self, people: People) -> bool:
        return _matches(self.name, people.users) or any(_matches(group, people.groups) for group in self.groups)


def person_of(request: Request, web: Web) -> Person | None:
    if not web.proxy or not (name := _header(request, web.proxy.user_header)):
        return None
    if doubt(request, web):
        return None
    groups = _header(request, web.proxy.groups_header).split(",") if web.proxy.groups_header else []
    return Person(name, [group.strip() for group in groups if group.strip()])


def doubt(request: Request, web: Web) -> str | None:
    """Why the name in this request is not believed, if it has one."""
    if not web.proxy or not request.headers.get(web.proxy.user_header):
        return None
    if not _is_from(address := request.client.host if request.client else "", web.proxy):
        return f"the request came from {address}, which is not in web.proxy.addresses"
    # A page whose name was pointed at the proxy's machine can send any header but this one.
    if request.url.hostname != urlsplit(web.url or "").hostname:
        return "the Host header is not that of web.url"
    variable = web.proxy.secret_env
    if variable and not tokens.same(request.headers.get(SECRET_HEADER, ""), tokens.required_secret(variable)):
        return f"the {SECRET_HEADER} header is missing or wrong"
    return None


def _is_from(address: str, proxy: Proxy) -> bool:
    return bool(address) and any(ipaddress.ip_address(address) in network for network in proxy.addresses)


def _header(request: Request, name: str) -> str:
    # A proxy that adds its header, and does not replace the visitor's, leaves two.
    if len(request.headers.getlist(name)) > 1:
        raise HTTPException(400, f"the {name} header came twice; the proxy must replace it")
    # Starlette reads headers as Latin-1, and proxies send names in UTF-8.
    return request.headers.get(name, "").encode("latin-1").decode(errors="replace").strip()


def _matches(name: str, patterns: list[str]) -> bool:
    return any(re.fullmatch(".*".join(map(re.escape, each.split("*"))), name) for each in patterns)
