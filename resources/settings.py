"""What `ontoscope.toml` may say."""

import re
import tomllib
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from resources.errors import InputError

OwnTable = Literal["spans", "logs", "metrics", "changes", "alerts", "chat", "usage", "catalogue"]
FamilyName = Literal["cpu", "memory", "disk", "network", "latency", "errors", "success", "traffic", "liveness", "other"]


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


Pattern = Annotated[str, AfterValidator(_pattern)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class TenantSettings(_Section):
    columns: dict[OwnTable, dict[str, str]] = {}
    pod_patterns: list[Annotated[Pattern, AfterValidator(_capturing)]] = []
    host_patterns: list[Annotated[Pattern, AfterValidator(_capturing)]] = []
    naming: list[Literal["kubernetes", "fqdn", "wikimedia"]] | None = None
    people: list[str] = []
    switched_off: list[Literal["changes", "alerts", "chat", "reports", "usage"]] = []
    metric_families: dict[FamilyName, list[Pattern]] = {}


class Settings(_Section):
    first_day: date | None = None
    memory_limit_mb: int = Field(default=1000, ge=256)
    tenants: dict[str, TenantSettings] = {}


def read_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        problem = "no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {problem}") from None
