"""A request's body, unpacked, and no larger than it may be."""

import asyncio
import sys
import zlib

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from observability_assets.interfaces.web.budget import Reserve

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BODY = 16 << 20
# A sender that stalls must not keep its place for ever.
READ_SECONDS = 60
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


async def read_body(request: Request, largest: int = MAX_BODY, reserve: Reserve = lambda size: None) -> bytes:
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate", "zstd"):
        raise HTTPException(415, "the body may be plain, gzip, deflate or zstd")

    def allow(size: int) -> None:
        if size > largest:
            raise HTTPException(413, f"the body is over {largest / (1 << 20):g} MiB; send less at a time")
        reserve(size)

    allow(int(request.headers.get("Content-Length", 0)))
    pieces, size = [], 0
    try:
        async with asyncio.timeout(READ_SECONDS):
            async for piece in request.stream():
                allow(size := size + len(piece))
                pieces.append(piece)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(503, "the body did not arrive; try again") from None
    body = b"".join(pieces)
    if encoding != "identity":
        body = await asyncio.to_thread(_unpacked, body, encoding, largest)
        allow(len(body))
    return body


def _unpacked(body: bytes, encoding: str, largest: int) -> bytes:
    """It stops one byte beyond the largest."""
    unpacker = zstd.ZstdDecompressor() if encoding == "zstd" else zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        plain = unpacker.decompress(body, largest + 1)
    except (zlib.error, zstd.ZstdError):
        raise HTTPException(400, "the body is not compressed as its header says") from None
    if len(plain) <= largest and (not unpacker.eof or unpacker.unused_data):
        raise HTTPException(400, "the compressed body is cut short, or is several streams")
    return plain
