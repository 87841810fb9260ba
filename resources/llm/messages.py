"""What goes to a model, what comes back, and how that can fail."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from resources.config.model_settings import Role

Json = Mapping[str, Any]
# Telemetry is full of digits and odd names, which take more tokens than prose.
BYTES_A_TOKEN = 2.5


@dataclass(frozen=True)
class Request:
    role: Role
    messages: Sequence[Json]
    # Of the reply, for servers that can hold a model to one.
    schema: Json | None = None
    tools: Sequence[Json] = ()
    temperature: float = 0
    # Tells apart the samples of one question.
    seed: int | None = None
    # The names that it may hold. Where names are to be hidden, a request that does not say is not sent.
    names: Collection[str] | None = None
    # It is asked in place of the role's model.
    model: str = ""


@dataclass(frozen=True)
class Sample:
    """A prompt and the reply that a model should learn to give, as compact JSON."""

    messages: Sequence[Json]
    reply: str
    # The reply's last field, which lists ids, and the ids that the prompt shows.
    citing: str
    ids: Collection[str]


class ToolCall(BaseModel, frozen=True):
    # Empty for a call that was printed as text.
    id: str
    name: str
    arguments: str


class Reply(BaseModel, frozen=True):
    text: str
    tool_calls: list[ToolCall]
    finish_reason: str
    input_tokens: int
    output_tokens: int
    # The model, or a filter in front of it, would not answer.
    declined: bool = False


class ModelFailure(Exception):
    """`cause` is one word to count it by, and the message is for a person."""

    def __init__(self, cause: str, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.cause, self.retry_after = cause, retry_after


def said(speaker: str, text: str) -> Json:
    return {"role": speaker, "content": text}


def tokens_in(text: str) -> int:
    """An estimate, since each model counts in its own way."""
    return round(len(text.encode(errors="replace")) / BYTES_A_TOKEN)
