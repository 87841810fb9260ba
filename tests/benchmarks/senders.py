"""Sends batches of spans over HTTP or gRPC, flat out or at a set rate, and notes every answer."""

import asyncio
import itertools
import time
from dataclasses import dataclass, field

import grpc

from tests.benchmarks.otlp_load import SPANS, Template

# More than are ever stored together, so that a group's values repeat no more than real ones would.
TEMPLATES = 60
SENDERS = 64
_numbers = itertools.count(1)


class Http:
    """A usual client would take more of the two cores than the server's own HTTP does."""

    def __init__(self, port, path, kind="application/x-protobuf"):
        self._port, self._idle = port, []
        self._head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\nContent-Length: %d\r\n\r\n"

    async def send(self, body):
        """Whether it was acknowledged. Any answer but that or a refusal is an error."""
        # The server closes a connection that has been idle for long.
        while self._idle and self._idle[0][0] < time.monotonic() - 2:
            self._idle.pop(0)[2].close()
        reader, writer = self._idle.pop()[1:] if self._idle else await asyncio.open_connection("127.0.0.1", self._port)
        writer.writelines([(self._head % len(body)).encode(), body])
        head = await reader.readuntil(b"\r\n\r\n")
        reply = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        self._idle.append((time.monotonic(), reader, writer))
        assert head[9:12] == b"200" or (head[9:12] == b"503" and b"retry-after" in head), (head, reply)
        return head[9:12] == b"200"

    async def close(self):
        for _, _, writer in self._idle:
            writer.close()


class Grpc:
    def __init__(self, address, method, metadata=()):
        # Each has a connection of its own.
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        self._channels = [grpc.aio.insecure_channel(address, options) for _ in range(8)]
        self._calls, self._metadata = itertools.cycle(each.unary_unary(method) for each in self._channels), metadata

    async def send(self, body):
        try:
            await next(self._calls)(body, metadata=self._metadata)
        except grpc.aio.AioRpcError as error:
            if "google.rpc.retryinfo-bin" not in dict(tuple(error.trailing_metadata())):
                raise ConnectionError(error.details()) from None
            return False
        return True

    async def close(self):
        for channel in self._channels:
            await channel.close()


@dataclass
class Load:
    templates: list[Template]
    # The seconds that each acknowledged batch took, by its number, and those that each refusal took.
    acknowledged: dict[int, float] = field(default_factory=dict)
    refusals: list[float] = field(default_factory=list)
    _to_retry: list[tuple[int, bytes]] = field(default_factory=list)

    @property
    def spans(self):
        return len(self.acknowledged) * SPANS

    async def send(self, client):
        if self._to_retry:
            number, body = self._to_retry.pop()
        else:
            body = self.templates[(number := next(_numbers)) % len(self.templates)].copy(number)
        began = time.monotonic()
        if await client.send(body):
            self.acknowledged[number] = time.monotonic() - began
        else:
            self.refusals.append(time.monotonic() - began)
            self._to_retry.append((number, body))

    async def flat_out(self, client, seconds):
        """Each sender sends its next batch as soon as it has an answer."""
        end = time.monotonic() + seconds

        async def sender():
            while time.monotonic() < end:
                await self.send(client)

        await asyncio.gather(*(sender() for _ in range(SENDERS)))

    async def at_rate(self, client, spans_a_second, seconds):
        """Whatever the answers. Returns the requests that are still under way."""
        began, sending = time.monotonic(), []
        while (elapsed := time.monotonic() - began) < seconds:
            due = int(elapsed * spans_a_second / SPANS) - len(sending)
            sending += [asyncio.create_task(self.send(client)) for _ in range(due)]
            await asyncio.sleep(0.005)
        return sending
