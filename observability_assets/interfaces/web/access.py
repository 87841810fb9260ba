"""Who may use the web app, and how much they may send."""

import hmac
import ipaddress
import zlib

from starlette.exceptions import HTTPException
from starlette.requests import Request

from observability_assets.interfaces.web import sessions
from resources.config.errors import InputError
from resources.config.source_settings import secret
from resources.lake.home import Home

MAX_BODY = 16 << 20
_NO_TOKEN = "this needs its token, as 'Authorization: Bearer <token>'"
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def admitted_body(request: Request, home: Home, tenant: str, on_loopback: bool) -> bytes:
    """The body, unpacked, of a request that may write to the tenant."""
    variable = home.settings.tenants[tenant].token_env if tenant in home.settings.tenants else None
    if not variable:
        _require_local(request, on_loopback)
        if tenant not in home.tenants():
            raise HTTPException(404, "there is no such tenant; add it with `ontoscope init --tenant NAME`")
        return await read_body(request)
    token = _token(variable)
    # GitHub cannot send a token, and signs the body with it instead.
    if not (signature := request.headers.get("X-Hub-Signature-256")):
        _match(request.headers.get("Authorization", ""), f"Bearer {token}")
    body = await read_body(request)
    if signature:
        _match(signature, "sha256=" + hmac.new(token.encode(), body, "sha256").hexdigest())
    return body


def admit_reader(request: Request, home: Home, tenant: str, on_loopback: bool) -> None:
    """Somebody with no token is not told which tenants exist."""
    if not _may_read(request, home, tenant, on_loopback):
        raise HTTPException(401, _NO_TOKEN)
    if tenant not in home.tenants():
        raise HTTPException(404, "there is no such tenant")


def readable_tenants(request: Request, home: Home, on_loopback: bool) -> list[str]:
    names = [name for name in home.tenants() if _may_read(request, home, name, on_loopback)]
    if not names and (home.tenants() or not _is_local(request, on_loopback)):
        raise HTTPException(401, _NO_TOKEN)
    return names


def tenant_of(home: Home, token: str) -> str | None:
    variables = {name: each.token_env for name, each in home.settings.tenants.items() if each.token_env}
    return next((name for name, variable in variables.items() if _same(token, _token(variable))), None)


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
        _match(request.headers.get("Authorization", ""), f"Bearer {_token(variable)}")
    else:
        _require_local(request, on_loopback)


def _may_read(request: Request, home: Home, tenant: str, on_loopback: bool) -> bool:
    if not (variable := home.settings.tenants[tenant].token_env if tenant in home.settings.tenants else None):
        return _is_local(request, on_loopback)
    token, session = _token(variable), request.cookies.get(sessions.COOKIE_PREFIX + tenant, "")
    return _same(request.headers.get("Authorization", ""), f"Bearer {token}") or sessions.is_valid(session, token)


def _is_local(request: Request, on_loopback: bool) -> bool:
    # A proxy, or a page whose name was pointed at loopback, shows in these headers.
    proxied = any(name in request.headers for name in ("Forwarded", "X-Forwarded-For"))
    return on_loopback and not proxied and is_loopback(request.url.hostname or "")


def _require_local(request: Request, on_loopback: bool) -> None:
    if not _is_local(request, on_loopback):
        raise HTTPException(401, _NO_TOKEN)


def _token(variable: str) -> str:
    try:
        return secret(variable)
    except InputError:
        raise HTTPException(503, "the token is not in the server's environment") from None


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _match(given: str, expected: str) -> None:
    if not _same(given, expected):
        raise HTTPException(401, _NO_TOKEN)


async def read_body(request: Request, largest: int = MAX_BODY) -> bytes:
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise HTTPException(415, "the body may be plain, gzip or deflate")
    if int(request.headers.get("Content-Length", 0)) > largest:
        raise _too_large(largest)
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > largest:
            raise _too_large(largest)
    return bytes(body) if encoding == "identity" else _unpacked(bytes(body), largest)


def _too_large(largest: int) -> HTTPException:
    return HTTPException(413, f"the body is over {largest / (1 << 20):g} MiB; send less at a time")


def _unpacked(body: bytes, largest: int) -> bytes:
    unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        plain = unpacker.decompress(body, largest + 1)
    except zlib.error:
        raise HTTPException(400, "the body is not compressed as its header says") from None
    if len(plain) > largest:
        raise _too_large(largest)
    if not unpacker.eof or unpacker.unused_data:
        raise HTTPException(400, "the compressed body is cut short, or is several streams")
    return plain
