"""What services call, as components: a service that is known already, or else a dependency that emits nothing."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from observability_assets.identity.namesakes import Identity, Namesakes, qualified
from observability_assets.identity.reporters import STORES, without_port

Kind = Literal["database", "cache", "queue", "host"]
CACHES = ("redis", "valkey", "memcached")
_IN_CLUSTER = re.compile(r"(?P<service>[^.]+)(\.[^.]+\.svc(\..*)?|\.service\.consul|(\.[^.]+)?\.(local|internal))?")


@dataclass(frozen=True)
class Peer:
    """What a span says of the other end of its call."""

    name: str | None = None
    address: str | None = None
    port: str | None = None
    system: str | None = None
    # The table, or the queue or topic.
    part: str | None = None
    role: Literal["producer", "consumer", "receiver"] | None = None
    consumer_group: str | None = None

    @property
    def host(self) -> str | None:
        # A broker's address may be a list.
        return without_port(self.address.partition(",")[0]) if self.address else None

    @property
    def title(self) -> str | None:
        return self.name or self.host or self.system

    @property
    def kind(self) -> Kind:
        if self.system in CACHES:
            return "cache"
        return "queue" if self.role else "database" if self.system else "host"

    @property
    def listener(self) -> str:
        """Tells apart the things on one host."""
        return self.system or self.port or (self.address or "").removeprefix(self.host or "").lstrip(":")


@lru_cache(maxsize=4096)
def peer_of(text: str) -> Peer:
    """From the lake's column."""
    return Peer(**json.loads(text))


@dataclass(frozen=True)
class Call:
    service: str
    operation: str
    peer: str


class Peers:
    def __init__(
        self,
        calls: Mapping[Call, Set[str]],
        traced: Set[str],
        reporting: Iterable[tuple[str, str]],
        namesakes: Namesakes,
    ) -> None:
        """Each call comes with the services that were seen to answer it.

        `traced` are the services that write spans, and `reporting` the components, with their services, that send
        metrics or logs.
        """
        untraced = sorted({each for each in reporting if each[1] not in traced})
        self._namesakes, self._known = namesakes, {*traced, *(service for _, service in untraced)}
        self._answering: dict[object, set[str]] = defaultdict(set)
        listeners: dict[str | None, set[str]] = defaultdict(set)
        for call, services in calls.items():
            peer = peer_of(call.peer)
            self._answering[peer.title, peer.listener].update(() if peer.role else services)
            listeners[peer.title].update(filter(None, [peer.listener if _is_loopback(peer) else peer.system]))
        # The component at the other end of each call, and what is known of those that are no service.
        self.targets: dict[Call, str | None] = dict.fromkeys(calls)
        self.dependencies: dict[str, Peer] = {}
        for call, services in calls.items():
            peer, stage = peer_of(call.peer), namesakes[call.service].stage
            if peer.kind == "host" and (meant := self._services_at(peer, services, call.service)):
                # Behind a gateway there are several, and a call that none answered could have been for any.
                self.targets |= {call: meant.pop()} if len(meant) == 1 else {}
            elif title := peer.title:
                is_shared = len(listeners[title]) > 1 or qualified(title, stage) in traced
                qualifier = ", ".join(filter(None, [stage, peer.listener if is_shared else ""]))
                self.targets[call] = name = qualified(title, qualifier)
                self.dependencies.setdefault(name, peer)
                namesakes.add(Identity(title, qualifier=qualifier, stage=stage))
        groups = {peer_of(call.peer).consumer_group: call.service for call in calls}
        # An exporter's name for a dependency, or a consumer group's for its service, gives way to the spans'.
        self.renames: dict[tuple[str, str], tuple[str, str]] = {}
        for component, service in untraced:
            if owner := groups.get(service) or self._reported_on(component, service):
                self.renames[component, service] = component if component.startswith(f"{service}-") else owner, owner

    def _services_at(self, peer: Peer, answering: Set[str], caller: str) -> set[str]:
        inside = _IN_CLUSTER.fullmatch(peer.host or "")
        names = set(answering) or self._answering[peer.title, peer.listener]
        for name in filter(None, [peer.name, peer.host, inside and inside["service"]]):
            names = names or ({name} if self._namesakes.beside(caller, name) in self._known else set())
        return {self._namesakes.beside(caller, name) for name in names}

    def _reported_on(self, component: str, service: str) -> str | None:
        own = self._namesakes[service]
        names = {own.name, without_port(self._namesakes[component].name.rpartition("@")[2])}
        near = {name: peer for name, peer in self.dependencies.items() if self._namesakes[name].stage == own.stage}
        by_address = [name for name, peer in near.items() if names & _names_of(peer)]
        # An exporter that is known only by its kind reports on the one database of that kind.
        store = STORES.get(own.name, own.name)
        by_system = [name for name, peer in near.items() if STORES.get(peer.system or "") == store]
        found = [name for name in by_address if name in by_system] or by_address or by_system
        return found[0] if len(found) == 1 else None


def _names_of(peer: Peer) -> set[str | None]:
    is_named = peer.host and not peer.host[0].isdigit() and peer.kind != "host"
    return {peer.name, peer.host, peer.host.partition(".")[0] if peer.host and is_named else None}


def _is_loopback(peer: Peer) -> bool:
    return not peer.name and peer.host in ("localhost", "127.0.0.1", "::1")
