"""Gets a reply of a given shape out of a model, whatever its server promises."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import jinja2
from pydantic import BaseModel, ValidationError

from resources.config.model_settings import Role
from resources.lake.database import named_text
from resources.llm.gateway import Account
from resources.llm.messages import Json, ModelFailure, Reply, Request, said
from resources.telemetry import counting, log
from resources.telemetry.counting import Metric

Shape = TypeVar("Shape", bound=BaseModel)
Result = TypeVar("Result")
TRIES = 2
MALFORMED = "malformed"
MAX_ECHO = 600
_TEMPLATES = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_TEMPLATES.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)


class Invalid(Exception):
    """The message tells the model what to mend. It quotes nothing that the model said."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause
        # If set, the next try is held to it.
        self.narrower_schema: Json | None = None


def prompt(package: str, name: str, /, **values: object) -> str:
    return _TEMPLATES.from_string(named_text(package, f"prompts/{name}.jinja")).render(values).strip()


def schema_of(**properties: Json) -> Json:
    """In the form that strict servers need."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def one_of(values: Any) -> Json:
    return {"type": "string", "enum": list(dict.fromkeys(values))}


def objects_in(text: str) -> Iterator[dict[str, Any]]:
    """The JSON objects in a text, among prose, fences and tags, but not in a model's thinking."""
    text, position = re.split(r"</think>", text)[-1], 0
    while (position := text.find("{", position)) >= 0:
        try:
            found, position = json.JSONDecoder().raw_decode(text, position)
        except (ValueError, RecursionError):
            position += 1
        else:
            yield found


def parse(shape: type[Shape], reply: Reply) -> Shape:
    cut_off = "The reply was cut off; make it shorter." if reply.finish_reason == "length" else ""
    problems = []
    for found in objects_in(reply.text):
        try:
            return shape.model_validate(found, strict=True)
        except ValidationError as error:
            problems += [f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors()[:3]]
    raise Invalid(MALFORMED, cut_off or " ".join(problems[:3]) or "The reply is not a JSON object.")


def ask_for(account: Account, request: Request, accept: Callable[[Reply], Result], tries: int = TRIES) -> Result:
    """`accept` raises Invalid for a bad reply, and the model is then told why."""
    for _ in range(tries):
        reply = account.ask(request)
        try:
            return accept(reply)
        except Invalid as invalid:
            problem = invalid
        note_invalid(account, request.role, problem)
        mend = correction(reply, problem)
        request = replace(
            request, messages=[*request.messages, *mend], schema=problem.narrower_schema or request.schema
        )
    raise ModelFailure("invalid_replies", f"two replies were invalid; the last: {problem}")


def correction(reply: Reply, problem: Invalid) -> list[Json]:
    return [said("assistant", reply.text[:MAX_ECHO] or "…"), said("user", f"{problem} Answer again, in JSON.")]


def note_invalid(account: Account, role: Role, problem: Invalid) -> None:
    home = account.tenant.home
    account.rejected.append(problem.cause)
    log.write(home, "reply rejected", role=role, cause=problem.cause, why=str(problem))
    if problem.cause == MALFORMED:
        counting.add(home, Metric.SCHEMA_FAILURES, role=role)
    else:
        counting.add(home, Metric.REJECTIONS, cause=problem.cause)
