"""Replaces names with stand-ins in a request to a model, and puts them back in its reply."""

import hmac
import json
import re
from collections.abc import Iterator
from dataclasses import replace

from resources.lake.scrubbing import scrub
from resources.lake.tenant import Tenant
from resources.llm.messages import Json, ModelFailure, Reply, Request

STAND_IN = re.compile(r"name-[0-9a-f]{8}", re.IGNORECASE)
# A name this long is hidden even inside another word. A shorter one would be found there by chance.
MIN_EMBEDDED = 6
# The least that is hidden of a name whose end was cut off.
MIN_FRAGMENT = 3
_JOINER = "[-_. ]"
# Text is quoted as JSON, so a word may follow `\n`. It may also begin or end at a capital, as in `getCartItems`.
_CAPITAL = "(?-i:(?<=[a-z0-9])(?=[A-Z]))"
_START = rf"(?:(?<![^\W_])|(?<=\\[nrt])|(?<=\\u[0-9a-f]{{4}})|(?<=%[0-9a-f]{{2}})|{_CAPITAL})"
_UNESCAPED = r"(?<![^\\]\\)"
_END = rf"(?:(?![^\W_])|{_CAPITAL})"
# Text may name what sends no telemetry: `namespace="billing"`, `pod/cart`, or `pod cart-worker`. In a sentence, only
# a word with a hyphen or a digit is taken for a name.
_KIND = "pod|namespace|node|host|service|container|cluster|deployment|statefulset|daemonset|replicaset|cronjob|job"
_NAME = r"[a-z](?:[a-z0-9.-]*[a-z0-9])?"
_INTRODUCED = re.compile(
    rf"{_START}(?:{_KIND})(?:[._]name)?(?:(?:=|/|[= ]\\*\"|\\+\": ?\\+\")|:? '?(?=[a-z.]+[-0-9]))({_NAME})",
    re.IGNORECASE,
)


class StandIns:
    """For one request. A name always gets the same stand-in, so agents agree and the cache works."""

    def __init__(self, tenant: Tenant, request: Request) -> None:
        self._salt, settings = tenant.identity.encode(), tenant.home.settings.model
        names = {word.strip() for word in settings.hide_words}
        if settings.hide_names:
            if request.names is None:
                raise ModelFailure("misconfigured", f"hide_names is set, and the {request.role} cannot hide them")
            texts = (message["content"] for message in request.messages if message["role"] != "system")
            names |= {*request.names, *(name for text in texts for name in _INTRODUCED.findall(text))}
        # A bare number would be found in every time and amount.
        self._exact = {each: name for name in sorted(names) if not name.isdecimal() for each in _spellings(name)}
        self._keys = {each: key for each in sorted(self._exact, key=len, reverse=True) if (key := _squashed(each))}
        self._loose = {key: self._exact[each] for each, key in self._keys.items()}
        self._shown: dict[str, str] = {}

    def hidden(self, request: Request) -> Request:
        """The system's messages and the tools' descriptions are fixed text, and hold none of the tenant's."""
        if not self._loose:
            return request
        messages = [each if each["role"] == "system" else self._message(each) for each in request.messages]
        schema = request.schema
        if schema and (choice := schema.get("properties", {}).get("component")):
            schema = {**schema, "properties": {**schema["properties"], "component": self._choice(choice)}}
        return replace(request, messages=messages, schema=schema)

    def restored(self, reply: Reply) -> Reply:
        """A stand-in that the request did not show stays, and so names no component."""

        def real(text: str) -> str:
            return STAND_IN.sub(lambda found: _quoted(self._shown.get(found[0].lower(), found[0])), text)

        calls = [call.model_copy(update={"arguments": real(call.arguments)}) for call in reply.tool_calls]
        return reply.model_copy(update={"text": real(reply.text), "tool_calls": calls})

    def _message(self, message: Json) -> Json:
        # Secrets go first, since a component may be called `token`, and that word is how one is found.
        hidden = {**message, "content": self._text(scrub(message["content"]))}
        if calls := message.get("tool_calls"):
            hidden["tool_calls"] = [
                {**call, "function": {**call["function"], "arguments": self._text(call["function"]["arguments"])}}
                for call in calls
            ]
        return hidden

    def _choice(self, choice: Json) -> Json:
        if "anyOf" in choice:
            return {"anyOf": [self._choice(each) for each in choice["anyOf"]]}
        return {**choice, "enum": [self._text(name) for name in choice["enum"]]} if "enum" in choice else choice

    def _text(self, text: str) -> str:
        # Of thousands of names, a text has few.
        squashed = _squashed(text)
        if present := [each for each, key in self._keys.items() if key in squashed]:
            text = re.sub("|".join(map(_pattern, present)), self._whole, text, flags=re.IGNORECASE)
        return re.sub(r"[\w.-]+(?=…)", self._fragment, text)

    def _whole(self, found: re.Match[str]) -> str:
        return self._stand_in(self._exact.get(found[0]) or self._loose.get(_squashed(found[0]), found[0]))

    def _fragment(self, found: re.Match[str]) -> str:
        """The last word of a text that was cut short may be the beginning of a name."""
        for start in (each.start() for each in re.finditer(r"[^\W_]+", found[0])):
            key = _squashed(found[0][start:])
            begun = (name for whole, name in self._loose.items() if whole.startswith(key))
            if len(key) >= MIN_FRAGMENT and (name := next(begun, None)):
                return found[0][:start] + self._stand_in(name)
        return found[0]

    def _stand_in(self, name: str) -> str:
        # Salted with what the server is never told, so that it cannot just hash a list of likely names.
        digest = hmac.digest(self._salt, name.encode(errors="replace"), "sha256")
        self._shown[stand_in := f"name-{digest.hex()[:8]}"] = name
        return stand_in


def _quoted(name: str) -> str:
    """As it stands inside a JSON string."""
    return json.dumps(name, ensure_ascii=False)[1:-1]


def _spellings(name: str) -> Iterator[str]:
    yield from (name, _quoted(name), json.dumps(name)[1:-1])


def _squashed(text: str) -> str:
    return re.sub(_JOINER, "", text).casefold()


def _pattern(name: str) -> str:
    """`cart-worker` is also written `cart_worker` and `CartWorker`. The dots of an address must be there."""
    joiner = f"{_JOINER}?" if re.search(r"[^\W\d_]", name) else _JOINER
    words = joiner.join(map(re.escape, re.split(_JOINER, name)))
    is_embedded = (len(name) >= MIN_EMBEDDED or not name.isascii()) and not name[-1].isdigit()
    return _UNESCAPED + (words if is_embedded else f"{_START}{words}{_END}")
