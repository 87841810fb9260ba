"""A runbook's steps with the values that they will be given. A value is only ever text."""

import hashlib
import json
import shlex
from collections.abc import Callable, Mapping
from urllib.parse import quote

from pydantic import BaseModel, JsonValue

from observability_assets.knowledge.runbook import PLACEHOLDER, Runbook, Step
from resources.config.errors import InputError


class Plan(BaseModel, frozen=True):
    runbook: Runbook
    # All but those that come from earlier steps.
    values: dict[str, str]

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:24]

    def described(self) -> list[str]:
        return [f"{step.id}: {describe(filled(step, self.values))}" for step in self.runbook.steps]


def plan_for(runbook: Runbook, known: Mapping[str, str]) -> Plan:
    names = sorted({name for step in runbook.steps for name in step.placeholders() if not name.startswith("steps.")})
    if missing := [name for name in names if name not in known]:
        raise InputError(f"this incident has no value for {missing[0]}")
    plan = Plan(runbook=runbook, values={name: known[name] for name in names})
    plan.described()
    return plan


def filled(step: Step, values: Mapping[str, str]) -> Step:
    """In one pass, so that a value which looks like a placeholder stays as it is. One with no value yet is left."""

    def fill(text: str, escape: Callable[[str], str] = str) -> str:
        return PLACEHOLDER.sub(lambda found: escape(values[found[1]]) if found[1] in values else found[0], text)

    def fill_json(value: JsonValue) -> JsonValue:
        if isinstance(value, dict):
            return {key: fill_json(each) for key, each in value.items()}
        return [*map(fill_json, value)] if isinstance(value, list) else fill(value) if isinstance(value, str) else value

    if step.http:
        http = step.http.model_copy(update={"url": fill(step.http.url, _in_url), "body": fill_json(step.http.body)})
        return step.model_copy(update={"http": http})
    if step.match:
        return step.model_copy(update={"match": step.match.model_copy(update={"text": fill(step.match.text)})})
    arguments = [fill(each) for each in step.command or []]
    for written, given in zip(step.command or [], arguments, strict=True):
        if "\0" in given or (given.startswith("-") and not written.startswith("-")):
            raise InputError(f"the value of {written} could be taken for an option")
    return step.model_copy(update={"command": arguments})


def describe(step: Step) -> str:
    if step.http:
        request = f"{step.http.method} {step.http.url}"
        return request if step.http.body is None else f"{request} {json.dumps(step.http.body)}"
    return f"match {step.match.regex} in {step.match.text}" if step.match else shlex.join(step.command or [])


def _in_url(value: str) -> str:
    if value in (".", ".."):
        raise InputError(f"the value {value!r} would change a URL's path")
    return quote(value, safe="")
