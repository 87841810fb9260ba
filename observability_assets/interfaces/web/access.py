"""Who may use the web app, and how much they may send."""

import hmac
import ipaddress
import zlib

from starlette.exceptions import HTTPException
from starlette.requests import Request

from resources.errors import InputError
from resources.home import Home
from resources.source_settings import secret

LARGEST_BODY = 16 << 20
_TOO_LARGE = f"the body is over {LARGEST_BODY >> 20} MiB; send smaller batches"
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
        return await _body(request)
    token = _token(variable)
    # GitHub cannot send a token, and signs the body with it instead.
    if not (signature := request.headers.get("X-Hub-Signature-256")):
        _match(request.headers.get("Authorization", ""), f"Bearer {token}")
    body = await _body(request)
    if signature:
        _match(signature, "sha256=" + hmac.new(token.encode(), body, "sha256").hexdigest())
    return body


def admit_operator(request: Request, home: Home, on_loopback: bool) -> None:
    """To what Ontoscope says of itself, which no tenant's token opens."""
    if variable := home.settings.self_telemetry.token_env:
        _match(request.headers.get("Authorization", ""), f"Bearer {_token(variable)}")
    else:
        _require_local(request, on_loopback)


def _require_local(request: Request, on_loopback: bool) -> None:
    # A proxy, or a page whose name was pointed at loopback, shows in the Host header.
    if not (on_loopback and is_loopback(request.url.hostname or "")):
        raise HTTPException(401, _NO_TOKEN)


def _token(variable: str) -> str:
    try:
        return secret(variable)
    except InputError:
        raise HTTPException(503, "the token is not in the server's environment") from None


def _match(given: str, expected: str) -> None:
    if not hmac.compare_digest(given.encode(), expected.encode()):
        raise HTTPException(401, _NO_TOKEN)


async def _body(request: Request) -> bytes:
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise HTTPException(415, "the body may be plain, gzip or deflate")
    if int(request.headers.get("Content-Length", 0)) > LARGEST_BODY:
        raise HTTPException(413, _TOO_LARGE)
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > LARGEST_BODY:
            raise HTTPException(413, _TOO_LARGE)
    return bytes(body) if encoding == "identity" else _unpacked(bytes(body))


def _unpacked(body: bytes) -> bytes:
    unpacker = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        plain = unpacker.decompress(body, LARGEST_BODY + 1)
    except zlib.error:
        raise HTTPException(400, "the body is not compressed as its header says") from None
    if len(plain) > LARGEST_BODY:
        raise HTTPException(413, _TOO_LARGE)
    if not unpacker.eof or unpacker.unused_data:
        raise HTTPException(400, "the compressed body is cut short, or is several streams")
    return plain
