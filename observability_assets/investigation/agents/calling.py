"""Reads a model's tool calls, whether it made them or printed them."""

import json
from collections.abc import Sequence
from typing import TypeVar

from pydantic import ValidationError

from observability_assets.investigation.agents.tools import Arguments
from resources.config.errors import InputError
from resources.llm.messages import Json, Reply, ToolCall, said
from resources.llm.structured import objects_in

Kind = TypeVar("Kind", bound=Arguments)
CALLS_A_ROUND = 3


def calls_in(reply: Reply) -> list[ToolCall]:
    printed = [
        ToolCall(id="", name=name, arguments=arguments if isinstance(arguments, str) else json.dumps(arguments))
        for found in objects_in(reply.text)
        for call in [found["function"] if isinstance(found.get("function"), dict) else found]
        for name, arguments in [(call.get("name") or call.get("tool"), call.get("arguments", call.get("parameters")))]
        if isinstance(name, str) and arguments is not None
    ]
    return (reply.tool_calls or printed)[:CALLS_A_ROUND]


def understood(call: ToolCall, tools: Sequence[type[Kind]]) -> Kind:
    """Raises an InputError that tells the model what to mend."""
    by_name = {tool.tool_name(): tool for tool in tools}
    if call.name not in by_name:
        raise InputError(f"there is no such tool; use one of {', '.join(by_name)}")
    try:
        return by_name[call.name].model_validate_json(call.arguments)
    except ValidationError as error:
        problem = error.errors()[0]
        field = next(iter(problem["loc"]), "arguments")
        raise InputError(f"{str(field)[:40]}: {problem['msg']}; it takes {signature(by_name[call.name])}") from None


def signature(tool: type[Arguments]) -> str:
    fields = tool.declaration()["parameters"]["properties"]
    return json.dumps({name: "|".join(each.get("enum", ["..."])) for name, each in fields.items()})


def offered(tools: Sequence[type[Arguments]]) -> list[tuple[str, str, str | None]]:
    """As a prompt lists them."""
    return [(tool.tool_name(), signature(tool), tool.__doc__) for tool in tools]


def exchange(calls: Sequence[ToolCall], results: Sequence[str]) -> list[Json]:
    """A round as messages. A server that made no call would refuse a message from a tool."""
    if not calls[0].id:
        printed = "\n".join(f'{{"name": {json.dumps(call.name)}, "arguments": {call.arguments}}}' for call in calls)
        return [said("assistant", printed), said("user", "\n".join(results))]
    made = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _well_formed(call.arguments)}}
        for call in calls
    ]
    replies = ({**said("tool", text), "tool_call_id": call.id} for call, text in zip(calls, results, strict=True))
    return [{**said("assistant", ""), "tool_calls": made}, *replies]


def _well_formed(arguments: str) -> str:
    """Servers parse the calls in a conversation, and refuse it for a broken one."""
    return json.dumps(next(objects_in(arguments), {}))
