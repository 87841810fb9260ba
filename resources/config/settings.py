"""What `ontoscope.toml` may say."""

import re
import tomllib
from datetime import UTC, date, datetime
from itertools import groupby
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from resources.config.access_settings import ALL_SCOPES, People, Proxy, Token
from resources.config.errors import InputError
from resources.config.link_settings import LinkTemplate
from resources.config.model_settings import ModelSettings, TuningSettings
from resources.config.on_call_settings import PagerDuty, Slack
from resources.config.source_settings import Section, Source, Url, Variable

# Lower case only: two names must stay two folders on a file system that ignores case.
NAME = r"[a-z0-9][a-z0-9_-]{0,62}"
NAME_RULE = "use up to 63 lower-case letters, digits, '-' and '_', starting with a letter or digit"
OwnTable = Literal["spans", "logs", "metrics", "changes", "alerts", "chat", "usage", "catalogue"]
FamilyName = Literal[
    "cpu",
    "memory",
    "disk",
    "network",
    "latency",
    "concurrency",
    "errors",
    "success",
    "traffic",
    "liveness",
    "queue",
    "pool",
    "gc",
    "throttling",
    "restarts",
    "oom",
    "expiry",
    "other",
    "ignored",
]


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


def _capturing(text: str) -> str:
    if not re.compile(text).groups:
        raise ValueError("the pattern needs a (group) around the name")
    return text


def _name(text: str) -> str:
    if not re.fullmatch(NAME, text):
        raise ValueError(NAME_RULE)
    return text


Pattern = Annotated[str, AfterValidator(_pattern)]
Name = Annotated[str, AfterValidator(_name)]
Label = Annotated[str, Field(pattern=r"^[\w./-]+$")]


def _typed_by_name(sources: object) -> object:
    """A source with no `type` is of the type that it is named for."""
    if not isinstance(sources, dict):
        return sources
    return {name: {"type": name, **each} if isinstance(each, dict) else each for name, each in sources.items()}


class Fixes(Section):
    """What an approved runbook may use. Nothing, until it is listed."""

    programs: list[str] = []
    hosts: list[str] = []
    # For a host, the variable that holds its bearer token.
    tokens: dict[str, Variable] = {}
    # The variables that programs are given, beside PATH, HOME and LANG.
    variables: list[Variable] = []


class Notify(Section):
    # The variable that holds the webhook's URL, which is a secret.
    url_env: Variable
    format: Literal["slack", "plain"] = "slack"
    token_env: Variable | None = None


class Labels(Section):
    """A team's own labels or attributes for each role. They are tried before the usual ones."""

    service: list[Label] = []
    pod: list[Label] = []
    node: list[Label] = []
    environment: list[Label] = []
    cluster: list[Label] = []
    namespace: list[Label] = []


class OwnFamily(Section):
    patterns: list[Pattern] = Field(min_length=1)
    # Which way is bad.
    direction: Literal["up", "down", "either"]
    # The built-in family whose weight and reason it takes.
    means: FamilyName = "other"


def _family(given: object) -> list[str] | OwnFamily:
    """Left to itself, a union reports the errors of the form that was not meant."""
    if isinstance(given, dict | OwnFamily):
        return OwnFamily.model_validate(given)
    return TypeAdapter(list[Pattern]).validate_python(given)


def _declared(families: dict[str, list[str] | OwnFamily]) -> dict[str, list[str] | OwnFamily]:
    for name, family in families.items():
        if isinstance(family, list) and name not in get_args(FamilyName):
            known = ", ".join(get_args(FamilyName))
            raise ValueError(f"{name!r} is not one of {known}; a family of your own needs `patterns` and `direction`")
    return families


Families = Annotated[dict[Name, Annotated[list[str] | OwnFamily, BeforeValidator(_family)]], AfterValidator(_declared)]


Time = Annotated[
    datetime, AfterValidator(lambda time: time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC))
]
# A name in which * stands for any text.
Glob = Annotated[str, Field(min_length=1, max_length=1000)]


def _in_order(start: datetime | None, end: datetime | None) -> None:
    if start and end and end <= start:
        raise ValueError("`end` must be after `start`")


class Mute(Section):
    """Signals that open no incident and are left out of answers."""

    component: Glob
    # A metric, operation, log line or peer.
    signal: Glob = "*"
    start: Time | None = None
    end: Time | None = None

    def model_post_init(self, _: object) -> None:
        _in_order(self.start, self.end)


class Maintenance(Section):
    """A time in which these components open no incident."""

    start: Time
    end: Time
    components: list[Glob] = Field(default=["*"], min_length=1)

    def model_post_init(self, _: object) -> None:
        _in_order(self.start, self.end)


def _a_version(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{12}", text):
        raise ValueError("it must be the version that `ontoscope model export` printed, such as 3fa91c02b7d4")
    return text


class TenantSettings(Section):
    sources: Annotated[dict[Name, Source], BeforeValidator(_typed_by_name)] = {}
    token_env: Variable | None = None
    tokens: dict[Name, Token] = {}
    # Of the people whom the proxy signs in.
    readers: People = People()
    judges: People = People()
    refresh_seconds: int = Field(default=120, ge=10)
    retention_days: int | None = Field(default=None, ge=1, le=100_000)
    # An alert with all the labels of any of these is always firing, and is no incident.
    watchdogs: list[Annotated[dict[str, str], Field(min_length=1)]] = [
        {"alertname": "Watchdog"},
        {"alertname": "DeadMansSwitch"},
        {"severity": "none"},
    ]
    mutes: list[Mute] = []
    maintenance: list[Maintenance] = []
    columns: dict[OwnTable, dict[str, str]] = {}
    labels: Labels = Labels()
    pod_patterns: list[Annotated[Pattern, AfterValidator(_capturing)]] = []
    host_patterns: list[Annotated[Pattern, AfterValidator(_capturing)]] = []
    naming: list[Literal["kubernetes", "fqdn", "wikimedia"]] | None = None
    people: list[str] = []
    switched_off: list[Literal["changes", "alerts", "chat", "reports", "usage", "model"]] = []
    # The version of its tuned model that the server has.
    tuned_model: Annotated[str, AfterValidator(_a_version)] | None = None
    metric_families: Families = {}
    environment: str = Field(default="production", min_length=1)
    # Phrases that mean the same, under a reason or any other name.
    glossary: dict[str, Annotated[list[Annotated[str, Field(pattern=r"^\S(.*\S)?$")]], Field(min_length=1)]] = {}
    # Each business period's first and last day.
    periods: dict[str, tuple[date, date]] = {}
    links: list[LinkTemplate] = []
    fixes: Fixes = Fixes()
    notify: Notify | None = None
    slack: Slack | None = None
    pagerduty: PagerDuty | None = None
    # A server of its own, which indexes the whole graph.
    oxigraph_url: Url | None = None

    @property
    def all_tokens(self) -> dict[str | None, Token]:
        """By name. That of `token_env` has no name, and every scope."""
        unnamed = [(None, Token(token_env=self.token_env, scopes=ALL_SCOPES))] if self.token_env else []
        return dict([*unnamed, *self.tokens.items()])


class MemorySettings(Section):
    # A name on the Hugging Face hub, a folder's whole path, or empty for BM25 alone.
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    # The variable that holds a PostgreSQL URL, to search there in place of DuckDB.
    postgres_env: Variable | None = None


class SelfTelemetry(Section):
    # Where Ontoscope's own spans go, and the variable that holds that server's headers as name=value,name=value.
    otlp_url: Url | None = None
    headers_env: Variable | None = None
    # For /metrics and /health.
    token_env: Variable | None = None


class Web(Section):
    # Where people reach the web app and the Dagster UI, if not where `ontoscope up` serves them.
    url: Url | None = None
    dagster_url: Url | None = None
    proxy: Proxy | None = None

    def model_post_init(self, _: object) -> None:
        if self.proxy and not self.url:
            raise ValueError("a proxy needs `url`, the address at which people reach it")


class Tls(Section):
    # PEM files. The certificate may be followed by its chain.
    certificate: Path
    key: Path


class Server(Section):
    """Read when `ontoscope up` starts."""

    grpc_port: int | None = Field(default=None, ge=1, le=65_535)
    # For the web app and for gRPC.
    tls: Tls | None = None


class Cluster(Section):
    # Its credentials come from AWS's usual variables and files.
    bucket: str = Field(pattern=r"^s3://[^/]+")
    s3_url: Url | None = None
    region: str = "us-east-1"
    # The variables that hold these servers' URLs.
    postgres_env: Variable
    redis_env: Variable
    # How many runs all the workers together take at once.
    runs: int = Field(default=3, ge=1)


class Settings(Section):
    first_day: date | None = None
    memory_limit_mb: int = Field(default=1000, ge=256)
    model: ModelSettings = ModelSettings()
    tuning: TuningSettings = TuningSettings()
    memory: MemorySettings = MemorySettings()
    self_telemetry: SelfTelemetry = SelfTelemetry()
    web: Web = Web()
    server: Server = Server()
    cluster: Cluster | None = None
    tenants: dict[Name, TenantSettings] = {}


def read_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        # A misspelt setting is also a missing one, and the spelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        problem = (
            "no such setting" if first["type"] == "extra_forbidden" else first["msg"].removeprefix("Value error, ")
        )
        where = ".".join(str(part) for part, _ in groupby(first["loc"]) if part != "[key]")
        raise InputError(f"{path}: {where}: {problem}") from None
