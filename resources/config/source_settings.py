"""What a `[tenants.<name>.sources.<name>]` section may say."""

import os
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from resources.config.errors import InputError


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def checked_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
        raise ValueError("write it like http://host:9090")
    if parts.username or parts.password:
        raise ValueError("keep secrets out of the URL; use username and password_env, or token_env")
    return text.rstrip("/")


def _absolute(path: Path) -> Path:
    if not path.expanduser().is_absolute():
        raise ValueError("give the whole path, since runs do not start in your folder")
    return path.expanduser()


# The name of the environment variable that holds a secret.
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Url = Annotated[str, AfterValidator(checked_url)]
WholePath = Annotated[Path, AfterValidator(_absolute)]


def secret(variable: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise InputError(f"the environment variable {variable} is not set")
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"the environment variable {variable} must be one line of ASCII")
    return value


class Server(Section):
    url: Url
    token_env: Variable | None = None
    username: str | None = None
    password_env: Variable | None = None
    headers: dict[str, Annotated[str, Field(pattern=r"^[ -~]*$")]] = {}
    timeout_seconds: float = Field(default=20, gt=0)


class Prometheus(Server):
    type: Literal["prometheus"]
    # By metric name. With none, the defaults for Kubernetes.
    queries: dict[str, str] = {}
    # Prometheus refuses over 11,000 points a series. A poll is of an hour at most, which has 3,600 seconds.
    step_seconds: int = Field(default=30, ge=1, le=300)


class Loki(Server):
    type: Literal["loki"]
    query: str
    page_size: int = Field(default=5000, ge=2)


class Jaeger(Server):
    type: Literal["jaeger"]
    # With none, all that it lists.
    services: list[str] = []
    page_size: int = Field(default=500, ge=1)


class Tempo(Server):
    type: Literal["tempo"]
    # In TraceQL. A trace with any span that matches is fetched whole.
    query: str = "{}"
    page_size: int = Field(default=500, ge=1)
    # In one poll. Each takes a request.
    max_traces: int = Field(default=5000, ge=1)


class Alertmanager(Server):
    type: Literal["alertmanager"]
    matchers: list[str] = []


class MediaWiki(Server):
    type: Literal["mediawiki"]
    contact: str = Field(pattern=r"^[ -~]*(@|https?://)[ -~]+$")
    log_page: str | None = "Server Admin Log"
    incident_prefix: str | None = "Incidents/"


class Folder(Section):
    type: Literal["folder"]
    path: WholePath
    format: str
    timezone: str | None = None


class Git(Section):
    type: Literal["git"]
    path: WholePath
    ref: str = Field(default="HEAD", pattern=r"^[^-]")


class Kubernetes(Section):
    type: Literal["kubernetes"]
    # With neither, it is $KUBECONFIG, or else the pod's own service account, or else ~/.kube/config.
    kubeconfig: WholePath | None = None
    context: str | None = None
    # With none, all.
    namespaces: list[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]*$")]] = []
    # Resources not to ask for, such as "secrets".
    skip: list[str] = []
    # As telemetry calls it. It tells a tenant's clusters apart.
    cluster: str = ""
    timeout_seconds: float = Field(default=20, gt=0)


Source = Annotated[
    Prometheus | Loki | Jaeger | Tempo | Alertmanager | MediaWiki | Folder | Git | Kubernetes,
    Field(discriminator="type"),
]
