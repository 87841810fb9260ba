"""What a simulated estate is made of. Times are seconds since its first request."""

from dataclasses import dataclass, field
from math import inf


@dataclass(frozen=True)
class Habits:
    """How an estate's owners instrument it, and how they hand over the data."""

    stable_conventions: bool
    peer_service: bool
    grpc: bool
    own_tables: bool
    span_links: bool
    flag_events: bool
    counts_resends: bool
    exporters: bool
    catalogue: bool
    records_deploys: bool
    keys: dict[str, str]
    """The attribute that holds each fact about a request, such as its customer."""
    entry_only: frozenset[str]
    """The facts that only a trace's first span has."""


@dataclass(eq=False)
class Replica:
    service: str
    pod: str
    node: str
    zone: str
    version: str
    resource: dict
    since: float = -inf
    until: float = inf


@dataclass(frozen=True)
class Dependency:
    """A database, cache, broker or provider. It writes no spans."""

    name: str
    system: str
    host: str
    port: int
    median_ms: float


@dataclass(frozen=True)
class Query:
    database: Dependency
    table: str
    verb: str
    text: str
    cost: float


@dataclass(frozen=True)
class Lookup:
    cache: Dependency
    on_miss: Query


@dataclass(frozen=True)
class Fetch:
    provider: Dependency
    path: str


@dataclass(frozen=True)
class Publish:
    broker: Dependency
    topic: str


@dataclass(frozen=True)
class Call:
    service: str


@dataclass
class Operation:
    method: str
    route: str
    rpc: str
    median_ms: float
    weight: float
    steps: list = field(default_factory=list)


@dataclass
class Service:
    name: str
    host: str
    operations: list[Operation]
    replicas: list[Replica]
    error_rate: float
    flag: str | None

    def steps(self, kind):
        return [step for operation in self.operations for step in operation.steps if isinstance(step, kind)]


@dataclass(frozen=True)
class Customer:
    name: str
    plan: str
    weight: float


@dataclass
class Estate:
    habits: Habits
    namespace: str
    zone_of: dict[str, str]
    """By node."""
    gateway: Service
    inner: list[Service]
    consumer: Service
    shared_database: Dependency
    common_table: str
    cache: Dependency
    providers: list[Dependency]
    queue: Publish
    platform: str
    """Something that only the catalogue knows of."""
    platform_users: list[Service]
    customers: list[Customer]
    changes: list[dict] = field(default_factory=list)

    @property
    def services(self):
        return [self.gateway, *self.inner, self.consumer]

    def queries(self, service):
        """Those that always go to the shared database."""
        return [query for query in service.steps(Query) if query.database == self.shared_database]

    @property
    def database_callers(self):
        return [service for service in self.services if self.queries(service)]

    def name_of(self, dependency):
        """As an answer must spell it."""
        return dependency.name if self.habits.peer_service else dependency.host
