"""An executable runbook's steps, as its YAML gives them."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

import polars as pl
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, model_validator

PLACEHOLDER = re.compile(r"\{\{\s*(service|component|incident|(?:labels|steps)\.\w+|scope\.[\w.-]+)\s*\}\}")
MAX_STEPS = 30
Name = Annotated[str, Field(pattern=r"^\w{1,40}$")]


def _regex(text: str) -> str:
    try:
        pl.select(pl.lit("").str.contains(text))
    except pl.exceptions.PolarsError:
        raise ValueError("not a regular expression; look-around and back-references are not supported") from None
    return text


def _url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:\[\]-]+", parts.netloc):
        raise ValueError("it must begin with http:// or https:// and a fixed host")
    return text


class Part(BaseModel):
    # YAML reads an argument such as 3 as a number.
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Match(Part):
    text: str
    # Its first group, or else the whole match, is the step's value.
    regex: Annotated[str, AfterValidator(_regex)]


class Http(Part):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    url: Annotated[str, AfterValidator(_url)]
    body: dict[str, JsonValue] | None = None


class Step(Part):
    id: Name
    # By default, the step before.
    needs: list[Name] | None = None
    timeout_seconds: float = Field(default=30, gt=0, le=3600)
    command: Annotated[list[str], Field(min_length=1)] | None = None
    match: Match | None = None
    http: Http | None = None

    @model_validator(mode="after")
    def _does_one_fixed_thing(self) -> Self:
        if [self.command, self.match, self.http].count(None) != 2:
            raise ValueError("give one of command, match and http")
        if self.command and "{{" in self.command[0]:
            raise ValueError("the program must be fixed")
        return self

    def placeholders(self) -> set[str]:
        texts = [*(self.command or []), self.match.text if self.match else "", self.http.url if self.http else ""]
        texts += _texts(self.http.body if self.http else None)
        return {name for text in texts for name in PLACEHOLDER.findall(text)}

    def uses(self) -> set[str]:
        return {name.removeprefix("steps.") for name in self.placeholders() if name.startswith("steps.")}


class Runbook(Part):
    steps: list[Step] = Field(min_length=1, max_length=MAX_STEPS)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        earlier: set[str] = set()
        for step in self.steps:
            if step.id in earlier:
                raise ValueError(f"two steps are called {step.id}")
            if later := sorted({*(step.needs or []), *step.uses()} - earlier):
                raise ValueError(f"{step.id} needs {later[0]}, which is not a step above it")
            earlier.add(step.id)
        return self


def _texts(value: JsonValue) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _texts(each)
