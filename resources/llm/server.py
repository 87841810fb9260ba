"""One HTTP exchange with an OpenAI-compatible server."""

import asyncio
import json
import os
import re
from collections.abc import Set
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from resources.config.errors import InputError
from resources.config.retry_after import retry_after
from resources.config.source_settings import checked_url, secret
from resources.lake.scrubbing import scrub
from resources.llm.messages import ModelFailure, Reply, Request, ToolCall, tokens_in

# What a request can do without, and how a server names each when it refuses it.
OPTIONAL = {
    "response_format": r"response_format|json_schema|json.?mode|grammar|\bstructured|guided.?(json|decoding)",
    "tools": r"\btool",
    "max_tokens": r"max_completion_tokens",
    "temperature": r"temperature",
    "seed": r"\bseed",
}
_TOO_LONG = r"context[ _](length|size|window)|(prompt|input) is too long|too many tokens|maximum context"
_ECHOES = ("input", "body", "request")
_TEXT_PARTS = ("text", "output_text")
MAX_REPLY = 20_000
MAX_ERROR = 200


class Unsupported(ModelFailure):
    def __init__(self, parameter: str, message: str) -> None:
        super().__init__("unsupported", message)
        self.parameter = parameter


class _Function(BaseModel):
    name: str
    arguments: Any = None


class _ToolCall(BaseModel):
    id: str | None = None
    function: _Function


class _Part(BaseModel):
    type: str = "text"
    text: Any = None


class _Message(BaseModel):
    content: str | list[_Part | str] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None

    @property
    def parts(self) -> list[_Part]:
        listed = [self.content] if isinstance(self.content, str) else self.content or []
        return [_Part(text=part) if isinstance(part, str) else part for part in listed]

    @property
    def text(self) -> str:
        """Without the parts that hold a model's thinking."""
        return "".join(part.text for part in self.parts if part.type in _TEXT_PARTS and isinstance(part.text, str))

    @property
    def declines(self) -> bool:
        return bool(self.refusal) or any(part.type == "refusal" for part in self.parts)


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(default=None, ge=0, lt=1 << 31)
    completion_tokens: int | None = Field(default=None, ge=0, lt=1 << 31)


class _Completion(BaseModel):
    """The client takes any JSON for a completion."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


@dataclass(frozen=True)
class Server:
    url: str
    key: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> "Server":
        try:
            url = checked_url(os.environ["LLM_BASE_URL"].strip())
            # The client needs some key, and would otherwise send OPENAI_API_KEY.
            return cls(url, secret("LLM_API_KEY") if os.environ.get("LLM_API_KEY", "").strip() else "none")
        except ValueError:
            problem = "LLM_BASE_URL must be like http://host:8080/v1, with no password or query in it"
        except InputError as error:
            problem = str(error)
        raise ModelFailure("misconfigured", problem)

    def exchange(self, body: dict[str, Any], seconds: float, traceparent: str) -> Reply:
        raw = asyncio.run(self._post(body, seconds, traceparent))
        try:
            completion = _Completion.model_validate_json(raw)
        except ValidationError:
            raise ModelFailure("server_error", "the server's reply is not a chat completion") from None
        choice, usage = completion.choices[0], completion.usage or _Usage()
        calls = [
            ToolCall(id=call.id or f"call-{n}", name=call.function.name, arguments=_as_text(call.function.arguments))
            for n, call in enumerate(choice.message.tool_calls or [])
        ]
        return Reply(
            text=scrub(choice.message.text[:MAX_REPLY]),
            tool_calls=calls,
            declined=choice.message.declines or choice.finish_reason == "content_filter",
            finish_reason=choice.finish_reason or "",
            input_tokens=usage.prompt_tokens or tokens_in(json.dumps([body["messages"], body.get("tools", [])])),
            output_tokens=usage.completion_tokens or tokens_in(choice.message.model_dump_json(exclude_none=True)),
        )

    async def _post(self, body: dict[str, Any], seconds: float, traceparent: str) -> bytes:
        # It takes a second to import, and most commands ask no model.
        import openai

        async with openai.AsyncOpenAI(base_url=self.url, api_key=self.key, max_retries=0, timeout=None) as client:
            create = client.chat.completions.with_raw_response.create
            try:
                # The client's own timeout is for each read, so a trickle of bytes would never reach it.
                async with asyncio.timeout(seconds):
                    return bytes((await create(**body, extra_headers={"traceparent": traceparent})).content)
            except TimeoutError:
                raise ModelFailure("timeout", f"the model did not answer within {seconds:.3g} s") from None
            except openai.APIStatusError as error:
                wait = retry_after(error.response.headers) or 0
                raise _failure(error.status_code, error.response.text, body.keys(), wait) from None
            except openai.OpenAIError:
                raise ModelFailure("unreachable", "the model's server cannot be reached") from None


def body_of(request: Request, model: str, reply_tokens: int, refused: Set[str] = frozenset()) -> dict[str, Any]:
    shape = {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": request.schema}}
    body = {
        "model": model,
        "messages": [{**message, "content": scrub(message["content"])} for message in request.messages],
        "max_completion_tokens" if "max_tokens" in refused else "max_tokens": reply_tokens,
        "temperature": request.temperature,
        "seed": request.seed,
        "response_format": shape if request.schema else None,
        "tools": [{"type": "function", "function": tool} for tool in request.tools] or None,
    }
    return {name: value for name, value in body.items() if value is not None and name not in refused}


def _as_text(arguments: object) -> str:
    return scrub((arguments if isinstance(arguments, str) else json.dumps(arguments or {}))[:MAX_REPLY])


def _failure(status: int, text: str, sent: Set[str], wait: float) -> ModelFailure:
    complaint, text = _complaint(text), scrub(text[:MAX_REPLY])
    message = f"the model's server answered {status}: {' '.join(text.split())[:MAX_ERROR]}"
    if status == 429:
        return ModelFailure("rate_limited", message, wait)
    # Some servers give these two a 500.
    if status == 413 or re.search(_TOO_LONG, text, re.IGNORECASE):
        return ModelFailure("context_overflow", message)
    named = [name for name, words in OPTIONAL.items() if name in sent and re.search(words, complaint, re.IGNORECASE)]
    if status in (400, 422, 500, 501) and named:
        return Unsupported(named[0], message)
    return ModelFailure("server_error" if status >= 500 or status == 408 else "refused", message, wait)


def _complaint(text: str) -> str:
    """An error without its copy of the request, which would name every parameter."""
    try:
        error = json.loads(text, object_hook=lambda found: {k: v for k, v in found.items() if k not in _ECHOES})
    except (ValueError, RecursionError):
        return text
    return json.dumps(error)
